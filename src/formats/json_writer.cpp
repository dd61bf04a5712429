#include "formats/json_writer.hpp"

#include <boost/json/serialize.hpp>

#include <algorithm>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "formats/text_file.hpp"
#include "http/syntax.hpp"

namespace onceguard::formats {
namespace {

bool is_past_ascii(char c) {
  return static_cast<unsigned char>(c) >= 0x80;
}

}  // namespace

std::string json_string(std::string_view text) {
  std::string quoted = boost::json::serialize(boost::json::string_view{text});
  if (!is_utf8(text)) std::replace_if(quoted.begin(), quoted.end(), is_past_ascii, '?');
  return quoted;
}

std::string json_array(const std::vector<std::string>& elements) {
  std::string array = "[";
  for (const std::string& element : elements) append(array, {array.size() > 1 ? "," : "", element});
  return array += ']';
}

JsonObject& JsonObject::json(std::string_view name, std::string_view value) {
  append(members_, {members_.empty() ? "" : ",", json_string(name), ":", value});
  return *this;
}

JsonObject& JsonObject::bytes(std::string_view name, std::string_view value) {
  return is_utf8(value) ? text(name, value) : text(concat({name, "_hex"}), to_hex(value));
}

std::string JsonObject::str() const {
  return concat({"{", members_, "}"});
}

JsonObject problem_json(int status, std::string_view code, std::string_view detail) {
  JsonObject problem;
  problem.text("type", "about:blank")
      .text("title", http::reason_for(status))
      .number("status", status);
  problem.text("code", code).text("detail", detail);
  return problem;
}

}  // namespace onceguard::formats
