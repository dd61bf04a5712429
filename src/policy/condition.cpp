#include "policy/condition.hpp"

#include <algorithm>
#include <string_view>

namespace onceguard::policy {
namespace {

Digest hash_of_value(std::string_view text) {
  return Hasher{}.add_field("condition").add(text).finish();
}

}  // namespace

bool Condition::is_met_by(const formats::Lookup& found) const {
  const bool is_text = found.state == formats::Lookup::State::present;
  const std::string_view text = found.text;
  if (!lists_values()) {
    // `"error": false` is how many APIs say that all went well.
    return is_text ? !text.empty() && text != "false"
                   : found.state == formats::Lookup::State::unusable && !found.is_empty_container;
  }
  const auto is_prefix = [text](const std::string& prefix) { return text.starts_with(prefix); };
  const auto fits = [text](const Hashed& value) {
    return hash_of_value(value.prefix_size > 0 ? text.substr(0, value.prefix_size) : text) ==
           value.digest;
  };
  return is_text &&
         (std::ranges::count(equals, text) > 0 || std::ranges::any_of(starts_with, is_prefix) ||
          std::ranges::any_of(hashed, fits));
}

std::vector<Condition::Hashed> Condition::hash_values() const {
  std::vector<Hashed> all = hashed;
  for (const std::string& value : equals) all.push_back({hash_of_value(value)});
  for (const std::string& prefix : starts_with)
    all.push_back({hash_of_value(prefix), prefix.size()});
  return all;
}

}  // namespace onceguard::policy
