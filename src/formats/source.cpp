#include "formats/source.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/text.hpp"
#include "formats/protobuf.hpp"
#include "http/syntax.hpp"

namespace onceguard::formats {
namespace {

using Kind = Source::Kind;

constexpr std::array<std::string_view, 18> kind_names{
    "header", "cookie", "query", "form", "path", "json", "xml",    "graphql", "proto",
    "mcp",    "jwt",    "auth",  "ip",   "host", "body", "status", "content", "auto"};

bool takes_name(const std::string_view* kind_name) {
  return kind_name - kind_names.begin() < static_cast<int>(Kind::ip);
}

std::vector<std::string> parse_xml_path(std::string_view text) {
  std::vector<std::string> steps;
  bool is_plain = text.starts_with('/') && !text.ends_with('/') && !text.starts_with("/@");
  for (std::string_view rest = text.substr(1); is_plain && !rest.empty();) {
    const std::string_view step = take_until(rest, '/');
    const std::string_view name = step.starts_with('@') && rest.empty() ? step.substr(1) : step;
    is_plain = !name.empty() && name.find_first_of("@*[]() ") == std::string_view::npos;
    steps.emplace_back(step);
  }
  if (!is_plain) {
    throw std::invalid_argument(
        "an XML path names each element from the root, as in xml:/xml/id or xml:/order/@id");
  }
  return steps;
}

bool is_proto_step(std::string_view step) {
  if (const auto number = parse_integer<std::uint32_t>(step))
    return *number > 0 && *number <= highest_field_number;
  const auto is_letter = [](char c) {
    return c == '_' || (to_lower(c) >= 'a' && to_lower(c) <= 'z');
  };
  return !step.empty() && is_letter(step.front()) &&
         std::ranges::all_of(step, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

std::vector<std::string> parse_proto_path(std::string_view text) {
  std::vector<std::string> steps;
  for (std::string_view rest = text; !rest.empty();) steps.emplace_back(take_until(rest, '.'));
  if (text.ends_with('.') || steps.size() > deepest_message ||
      !std::ranges::all_of(steps, is_proto_step)) {
    throw std::invalid_argument(
        "a protobuf path has field numbers or names, as in proto:2, proto:1.3 or proto:order.id");
  }
  return steps;
}

std::vector<std::string> parse_pointer(std::string_view text) {
  if (!text.starts_with('/')) {
    throw std::invalid_argument(concat({"a JSON pointer starts with '/', as in json:/", text}));
  }
  std::vector<std::string> steps;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '/') {
      steps.emplace_back();
    } else if (text[at] != '~') {
      steps.back().push_back(text[at]);
    } else if (++at < text.size() && (text[at] == '0' || text[at] == '1')) {
      steps.back().push_back(text[at] == '0' ? '~' : '/');
    } else {
      throw std::invalid_argument("in a JSON pointer, write '~' as ~0 and '/' as ~1");
    }
  }
  return steps;
}

// Outside brackets, YAML reads "json:/a, json:/b" as one text, which no request would ever hold.
bool hides_another_source(std::string_view name) {
  const std::string lower = to_lower(name);
  return std::any_of(kind_names.begin(), kind_names.end(), [&](const std::string_view& kind) {
    if (!takes_name(&kind))
      return lower.ends_with(concat({",", kind})) || lower.ends_with(concat({", ", kind}));
    return lower.find(concat({",", kind, ":"})) != std::string::npos ||
           lower.find(concat({" ", kind, ":"})) != std::string::npos;
  });
}

}  // namespace

Source parse_source(std::string_view text) {
  std::string_view name = text;
  const std::string kind = to_lower(trim(take_until(name, ':')));
  name = trim(name);
  const auto* known = std::find(kind_names.begin(), kind_names.end(), kind);
  if (known == kind_names.end() || takes_name(known) == name.empty()) {
    throw std::invalid_argument(
        concat({"\"", text,
                "\" is no source; write header:NAME, cookie:NAME, "
                "query:NAME, form:NAME, path:NAME, json:/pointer, xml:/path, "
                "graphql:operation, proto:FIELD, jwt:CLAIM, auth:NAME, host or ip"}));
  }
  if (hides_another_source(name)) {
    throw std::invalid_argument(
        concat({"\"", text, "\" is several sources; write them as [a, b]"}));
  }
  Source source{static_cast<Source::Kind>(known - kind_names.begin()), std::string{name}, {}};
  if (source.kind == Kind::json || (source.is_verified() && name.starts_with('/'))) {
    source.pointer = parse_pointer(name);
  } else if (source.kind == Kind::jwt) {
    source.pointer = {source.name};
  } else if (source.kind == Kind::xml) {
    source.pointer = parse_xml_path(name);
  } else if (source.kind == Kind::proto) {
    source.pointer = parse_proto_path(name);
  }
  if (source.kind == Kind::mcp && name != "tool" && name != "key") {
    throw std::invalid_argument(
        "the MCP sources are mcp:tool and mcp:key; an argument is json:/params/arguments/NAME");
  }
  if (source.kind == Kind::graphql && name != "operation") {
    throw std::invalid_argument("the only GraphQL source is graphql:operation");
  }
  const bool is_header =
      source.kind == Kind::header || (source.kind == Kind::auth && source.pointer.empty());
  if (is_header && !http::is_http_token(name)) {
    throw std::invalid_argument(concat({"\"", name, "\" is no header name"}));
  }
  if (source.kind == Kind::cookie && name.find_first_of("=;,") != std::string_view::npos) {
    throw std::invalid_argument(concat({"\"", name, "\" is no cookie name"}));
  }
  return source;
}

std::string to_string(const Source& source) {
  return concat({kind_names[static_cast<std::size_t>(source.kind)], source.name.empty() ? "" : ":",
                 source.name});
}

}  // namespace onceguard::formats
