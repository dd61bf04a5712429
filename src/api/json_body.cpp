#include "api/json_body.hpp"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace onceguard::api {
namespace {

namespace json = boost::json;

// Empty if the text is JSON.
boost::system::error_code check_json(std::string_view text) {
  json::parse_options options;
  options.max_depth = 128;
  std::array<unsigned char, 2048> room;
  json::monotonic_resource memory{room.data(), room.size()};
  boost::system::error_code error;
  json::parse(text, error, &memory, options);
  return error;
}

// The text of each value directly inside a valid array or object; an object's names count as
// values.
std::vector<std::string_view> pieces_of(std::string_view container) {
  std::vector<std::string_view> pieces;
  std::size_t start = 1;
  const auto end_piece = [&](std::size_t end) {
    const std::string_view piece = trim_lines(container.substr(start, end - start));
    if (!piece.empty()) pieces.push_back(piece);
    start = end + 1;
  };
  for (std::size_t at = 1, depth = 0; at + 1 < container.size(); ++at) {
    const char c = container[at];
    if (c == '"') {
      while (container[++at] != '"') at += container[at] == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (depth == 0 && (c == ',' || c == ':')) {
      end_piece(at);
    }
  }
  end_piece(container.size() - 1);
  return pieces;
}

std::string text_of(std::string_view field, std::string_view value) {
  if (value.starts_with('"')) {
    if (value.find('\\') != std::string_view::npos)
      return std::string{json::parse(value).get_string()};
    return std::string{value.substr(1, value.size() - 2)};
  }
  if (value.find_first_not_of("-0123456789") == std::string_view::npos) return std::string{value};
  throw BadField(field, "must be a string");
}

}  // namespace

bool is_json(std::string_view text) {
  return !check_json(text);
}

BadField::BadField(std::string_view field, std::string_view cause)
    : std::invalid_argument(concat({field, ": ", cause})), field_(field) {}

JsonBody::JsonBody(std::string_view body, std::string_view name) {
  body = trim_lines(without_bom(body));
  if (const auto error = check_json(body))
    throw BadField(name, concat({"is not JSON (", error.message(), ")"}));
  if (!body.starts_with('{')) throw BadField(name, "must be a JSON object");

  const std::vector<std::string_view> pieces = pieces_of(body);
  for (std::size_t at = 0; at < pieces.size(); at += 2) {
    const std::string field = text_of(name, pieces[at]);
    if (!members_.emplace(field, pieces[at + 1]).second) throw BadField(field, "is given twice");
  }
}

JsonBody::JsonBody(std::string_view body, std::initializer_list<std::string_view> known_fields,
                   std::string_view name)
    : JsonBody(body, name) {
  for (const auto& member : members_) {
    if (std::ranges::count(known_fields, member.first) == 0)
      throw BadField(member.first, "is not a field of this request");
  }
}

std::optional<std::string_view> JsonBody::json(std::string_view field) const {
  const auto found = members_.find(field);
  if (found == members_.end()) return std::nullopt;
  return found->second;
}

std::optional<std::string> JsonBody::text(std::string_view field) const {
  const std::string_view value = json(field).value_or("null");
  if (value == "null") return std::nullopt;
  return text_of(field, value);
}

std::string JsonBody::required_text(std::string_view field) const {
  std::string value = text(field).value_or("");
  if (value.empty()) throw BadField(field, "is required");
  return value;
}

std::vector<std::string> JsonBody::texts(std::string_view field) const {
  const std::string_view value = json(field).value_or("null");
  if (value == "null") return {};
  if (!value.starts_with('[')) return {text_of(field, value)};
  std::vector<std::string> values;
  for (const std::string_view piece : pieces_of(value)) values.push_back(text_of(field, piece));
  return values;
}

std::optional<Duration> JsonBody::duration(std::string_view field) const {
  const std::string_view value = json(field).value_or("null");
  if (value == "null") return std::nullopt;
  const auto parsed = value.starts_with('"') ? parse_duration(text_of(field, value)) : std::nullopt;
  if (!parsed) throw BadField(field, R"(must be a duration such as "1500ms", "30s" or "24h")");
  return parsed;
}

bool JsonBody::flag(std::string_view field) const {
  const std::string_view value = json(field).value_or("null");
  if (value != "true" && value != "false" && value != "null")
    throw BadField(field, "must be true or false");
  return value == "true";
}

std::vector<std::string_view> JsonBody::elements(std::string_view field, std::size_t most) const {
  const std::string_view value = json(field).value_or("null");
  if (!value.starts_with('[')) throw BadField(field, "must be an array");
  std::vector<std::string_view> pieces = pieces_of(value);
  if (pieces.size() > most)
    throw BadField(field, concat({"must have at most ", std::to_string(most), " elements"}));
  return pieces;
}

}  // namespace onceguard::api
