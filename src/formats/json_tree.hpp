#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace onceguard::formats {

// A small JSON document held whole, such as a key set or a config file. Numbers keep their text.
struct JsonTree {
  enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

  Kind kind = Kind::null;
  // From 1. In an object, the line of the name.
  int line = 1;
  // In an object, the name of this value.
  std::string name;
  std::string text;
  // In the order written, repeated names included.
  std::vector<JsonTree> children;

  bool is_container() const { return kind == Kind::array || kind == Kind::object; }
  // The last member of that name, or null.
  const JsonTree* member(std::string_view member_name) const;
  // Empty unless that member is a string.
  std::string_view string(std::string_view member_name) const;
};

struct ParsedJson {
  JsonTree root;
  // 0 if the text is valid.
  int bad_line = 0;
};

ParsedJson parse_json(std::string_view text, std::size_t max_depth);

}  // namespace onceguard::formats
