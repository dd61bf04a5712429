#include "config/unguarded.hpp"

#include "policy/spec.hpp"

namespace onceguard::config {

void Unguarded::add(std::string_view match) {
  policy::RulesSpec spec;
  spec.routes.push_back({.match = std::string{match}, .mode = policy::Mode::debounce});
  try {
    entries_.push_back(policy::build_rules(spec)->routes.front());
  } catch (const policy::RulesError& error) {
    throw std::invalid_argument(error.remark().text);
  }
  index_.add(entries_.back().path, entries_.size() - 1);
}

bool Unguarded::lists(std::string_view method, std::string_view target) const {
  if (entries_.empty()) return false;
  const http::PathReadings readings{target};
  const auto matches = [&](std::size_t at) {
    return entries_[at].takes_method(method) && entries_[at].path.matches(readings.plain());
  };
  return index_.first(readings.plain(), entries_.size(), matches) < entries_.size();
}

}  // namespace onceguard::config
