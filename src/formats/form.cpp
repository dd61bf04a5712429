#include "formats/form.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "http/syntax.hpp"

namespace onceguard::formats {
namespace {

thread_local std::string thread_text;
thread_local std::vector<SortedFields::Field> thread_fields;

// False if a '%' starts no escape.
bool append_decoded(std::string& out, std::string_view text) {
  bool well_formed = true;
  const auto is_coded = [](char c) { return c == '%' || c == '+'; };
  while (!text.empty()) {
    const std::size_t plain = std::ranges::find_if(text, is_coded) - text.begin();
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const auto byte = http::leading_escape(text);
    well_formed &= byte || text.front() == '+';
    out += byte.value_or(text.front() == '+' ? ' ' : '%');
    text.remove_prefix(byte ? 3 : 1);
  }
  return well_formed;
}

}  // namespace

SortedFields::SortedFields(std::string_view encoded) : text_(thread_text), fields_(thread_fields) {
  const auto offset = [this] { return static_cast<std::uint32_t>(text_->size()); };
  while (!encoded.empty()) {
    std::string_view pair = take_until(encoded, '&');
    if (pair.empty()) continue;
    Field field{offset(), 0, 0};
    well_formed_ &= append_decoded(*text_, take_until(pair, '='));
    field.value_start = offset();
    well_formed_ &= append_decoded(*text_, pair);
    field.end = offset();
    fields_->push_back(field);
  }
  const auto by_name = [this](const Field& a, const Field& b) { return name_of(a) < name_of(b); };
  if (!std::is_sorted(fields_->begin(), fields_->end(), by_name)) {
    std::stable_sort(fields_->begin(), fields_->end(), by_name);
  }
}

Lookup find_in_form(std::string_view encoded, std::string_view name) {
  Lookup found;
  std::string decoded;
  while (!encoded.empty()) {
    std::string_view pair = take_until(encoded, '&');
    decoded.clear();
    append_decoded(decoded, take_until(pair, '='));
    if (decoded != name) continue;
    decoded.clear();
    append_decoded(decoded, pair);
    found.add(decoded);
  }
  return found;
}

}  // namespace onceguard::formats
