#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// Points into JSON text, so that one part of it can be changed and the rest kept as it was written.
namespace onceguard::formats {

// The text without its byte order mark and outer white space, if it is JSON. As for find_in_json(),
// strings may hold any bytes.
std::optional<std::string_view> checked_json(std::string_view text, std::size_t max_depth);

// The members of an object, or the elements of an array. Any other value has no parts. The value
// must come from checked_json(), or be a part of one that does.
class JsonParts {
 public:
  struct Part {
    // With its quotes. Empty in an array.
    std::string_view name;
    std::string_view value;
  };

  explicit JsonParts(std::string_view value);

  std::optional<Part> next();

 private:
  std::string_view rest_;
  bool is_object_;
};

// The text of such a value, if it is a string.
std::optional<std::string> json_text(std::string_view value);

struct JsonMember {
  // Empty if there is no such member. Of several, this is the last, which most parsers keep.
  std::string_view value;
  bool is_repeated = false;
};

JsonMember json_member(std::string_view object, std::string_view name);

// The text with `part`, which points into it, replaced.
std::string with_part_replaced(std::string_view text, std::string_view part,
                               std::string_view replacement);

// An object or an array with one more member or element at its end.
std::string with_part_added(std::string_view container, std::string_view part);

}  // namespace onceguard::formats
