#include "observe/counts.hpp"

#include <numeric>

namespace onceguard::observe {

void FieldCounts::operator+=(const FieldCounts& other) {
  changed += other.changed;
  stayed += other.stayed;
  unclear += other.unclear;
}

void ClientCounts::operator+=(const ClientCounts& other) {
  requests += other.requests;
  with_key += other.with_key;
}

void Gaps::add(Duration gap) {
  ++counts_[std::ranges::lower_bound(bounds, gap.count()) - bounds.begin()];
  longest_ = std::max(longest_, gap);
}

void Gaps::operator+=(const Gaps& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
  longest_ = std::max(longest_, other.longest_);
}

Duration Gaps::median() const {
  const Count all = std::accumulate(counts_.begin(), counts_.end(), Count{0});
  Count within = 0;
  for (std::size_t at = 0; at < bounds.size(); ++at) {
    within += counts_[at];
    if (within * 2 >= all) return std::min(Duration{bounds[at]}, longest_);
  }
  return longest_;
}

void Counts::operator+=(const Counts& other) {
  for (Count Counts::*const count :
       {&Counts::requests, &Counts::compared, &Counts::not_found, &Counts::page_loads,
        &Counts::without_credential, &Counts::events, &Counts::repeats, &Counts::same_key,
        &Counts::stopped, &Counts::refused, &Counts::answered_alike, &Counts::after_failure,
        &Counts::late, &Counts::in_long_runs, &Counts::unclear, &Counts::key_reused}) {
    this->*count += other.*count;
  }
  gaps += other.gaps;
  fields += other.fields;
  keys += other.keys;
  credentials += other.credentials;
  clients += other.clients;
  if (protocol == Protocol::http) protocol = other.protocol;
  if (route.empty()) route = other.route;
  answers_differ |= other.answers_differ;
}

bool Counts::can_ignore(const FieldCounts& field) const {
  // A few repeats are a proxy's or a browser's own retries, which change nothing.
  return field.changed > 0 && field.unclear == 0 && field.stayed * 10 <= field.changed &&
         !is_steady();
}

std::vector<std::string> Counts::varying() const {
  std::vector<std::string> sources;
  for (const auto& [source, field] : fields) {
    if (can_ignore(field)) sources.push_back(source);
  }
  return sources;
}

std::vector<std::string> Counts::unclear_fields() const {
  std::vector<std::string> sources;
  for (const auto& [source, field] : fields) {
    if (field.changed + field.unclear > 0 && !can_ignore(field)) sources.push_back(source);
  }
  return sources;
}

Count Counts::with_key() const {
  Count sum = 0;
  for (const auto& [source, count] : keys) sum += count;
  return sum;
}

Count Counts::let_through() const {
  return repeats - stopped - refused - after_failure - (answers_differ ? answered_alike : 0);
}

}  // namespace onceguard::observe
