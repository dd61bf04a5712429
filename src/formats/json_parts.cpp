#include "formats/json_parts.hpp"

#include "base/text.hpp"
#include "formats/json.hpp"
#include "formats/json_lookup.hpp"

namespace onceguard::formats {
namespace {

class SyntaxChecker final : public JsonVisitor {
 public:
  bool open(bool /*object*/) override { return true; }
  bool close() override { return true; }
  bool name(std::string_view /*text*/) override { return true; }
  bool scalar(Scalar /*kind*/, std::string_view /*text*/) override { return true; }

  static Lookup take() { return {Lookup::State::present}; }
};

// Where the string that starts at `quote` ends.
std::size_t end_of_string(std::string_view text, std::size_t quote) {
  std::size_t at = quote + 1;
  while (text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

// Takes a name or a value off the front of a container's inside, with the ':' or ',' after it.
std::string_view take_piece(std::string_view& rest) {
  std::size_t at = 0;
  for (int depth = 0; at < rest.size() && (depth > 0 || (rest[at] != ',' && rest[at] != ':'));) {
    const char c = rest[at];
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    at = c == '"' ? end_of_string(rest, at) : at + 1;
  }
  const std::string_view piece = trim_lines(rest.substr(0, at));
  rest.remove_prefix(std::min(at + 1, rest.size()));
  return piece;
}

bool has_escapes(std::string_view quoted) {
  return quoted.find('\\') != std::string_view::npos;
}

}  // namespace

std::optional<std::string_view> checked_json(std::string_view text, std::size_t max_depth) {
  if (look_into_json<SyntaxChecker>(text, max_depth).state != Lookup::State::present)
    return std::nullopt;
  return trim_lines(without_bom(text));
}

JsonParts::JsonParts(std::string_view value) : is_object_(value.starts_with('{')) {
  if (is_object_ || value.starts_with('[')) rest_ = trim_lines(value.substr(1, value.size() - 2));
}

std::optional<JsonParts::Part> JsonParts::next() {
  if (rest_.empty()) return std::nullopt;
  const std::string_view name = is_object_ ? take_piece(rest_) : std::string_view{};
  return Part{name, take_piece(rest_)};
}

std::optional<std::string> json_text(std::string_view value) {
  if (!value.starts_with('"')) return std::nullopt;
  if (!has_escapes(value)) return std::string{value.substr(1, value.size() - 2)};
  static const Source first = parse_source("json:/0");
  return find_in_json(concat({"[", value, "]"}), first, 1).text;
}

JsonMember json_member(std::string_view object, std::string_view name) {
  JsonMember member;
  if (!object.starts_with('{')) return member;
  for (JsonParts parts{object}; const auto part = parts.next();) {
    const bool is_it = has_escapes(part->name)
                           ? json_text(part->name) == name
                           : part->name.substr(1, part->name.size() - 2) == name;
    if (is_it) member = {part->value, !member.value.empty()};
  }
  return member;
}

std::string with_part_replaced(std::string_view text, std::string_view part,
                               std::string_view replacement) {
  const auto start = static_cast<std::size_t>(part.data() - text.data());
  return concat({text.substr(0, start), replacement, text.substr(start + part.size())});
}

std::string with_part_added(std::string_view container, std::string_view part) {
  const std::size_t last = container.size() - 1;
  const bool is_empty = trim_lines(container.substr(1, last - 1)).empty();
  return concat({container.substr(0, last), is_empty ? "" : ",", part, container.substr(last)});
}

}  // namespace onceguard::formats
