#include <onceguard/codec.hpp>

#include "base/text.hpp"
#include "formats/json_parts.hpp"

namespace onceguard::detail {

void append_item(std::string& out, std::string_view bytes) {
  append(out, {std::to_string(bytes.size()), ":", bytes});
}

std::string from_json(std::string_view json, char tag) {
  const std::optional<std::string_view> value = formats::checked_json(json, /*max_depth=*/1);
  if (!value) return {};
  if (tag == 'b') return value == "true" ? "b1" : value == "false" ? "b0" : "";
  if (tag != 's') return concat({{&tag, 1}, *value});
  const std::optional<std::string> text = formats::json_text(*value);
  return text ? Codec<std::string>::encode(*text) : "";
}

std::optional<std::vector<std::string_view>> split_items(std::string_view bytes) {
  std::vector<std::string_view> items;
  while (!bytes.empty()) {
    if (bytes.find(':') == std::string_view::npos) return std::nullopt;
    const auto size = parse_integer<std::size_t>(take_until(bytes, ':'));
    if (!size || *size > bytes.size()) return std::nullopt;
    items.push_back(bytes.substr(0, *size));
    bytes.remove_prefix(*size);
  }
  return items;
}

std::optional<std::vector<FieldBytes>> split_fields(std::string_view bytes) {
  const auto items = split_items(bytes);
  if (!items || items->size() % 2 != 0) return std::nullopt;
  std::vector<FieldBytes> fields;
  for (std::size_t at = 0; at < items->size(); at += 2) {
    fields.push_back({(*items)[at], (*items)[at + 1]});
  }
  return fields;
}

}  // namespace onceguard::detail
