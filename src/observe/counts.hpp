#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "observe/reading.hpp"

namespace onceguard::observe {

using Count = std::uint64_t;

// Rows under names that are bounded in number and in bytes. Those that do not fit are not counted.
template <class Row, std::size_t most>
class Tally {
 public:
  void add(std::string_view name, const Row& row) {
    const auto found = std::ranges::find(rows_, name, &Named::first);
    if (found != rows_.end()) {
      found->second += row;
    } else if (rows_.size() < most && name.size() <= room_) {
      room_ -= name.size();
      rows_.emplace_back(name, row);
    }
  }

  void operator+=(const Tally& other) {
    for (const auto& [name, row] : other) add(name, row);
  }

  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }
  bool empty() const { return rows_.empty(); }

 private:
  using Named = std::pair<std::string, Row>;

  std::vector<Named> rows_;
  std::size_t room_ = most * 24;
};

struct FieldCounts {
  // Repeats in which this time of sending or nonce was new.
  Count changed = 0;
  // Repeats without a key in which it was not. A client that keeps it for a retry may mean another
  // order by a new one.
  Count stayed = 0;
  // Pairs of requests that differed in it, where it may tell two orders apart.
  Count unclear = 0;

  void operator+=(const FieldCounts& other);
};

struct ClientCounts {
  Count requests = 0;
  Count with_key = 0;

  void operator+=(const ClientCounts& other);
};

// How far apart repeats came.
class Gaps {
 public:
  void add(Duration gap);
  void operator+=(const Gaps& other);

  // A round figure that half of them did not exceed.
  Duration median() const;
  Duration longest() const { return longest_; }

 private:
  static constexpr std::array<Duration::rep, 11> bounds{
      50, 100, 200, 500, 1'000, 2'000, 5'000, 10'000, 30'000, 60'000, 600'000};

  std::array<Count, bounds.size() + 1> counts_{};
  Duration longest_{};
};

// All that is known of one endpoint. Only `requests` counts those that were not compared.
struct Counts {
  Count requests = 0;
  Count compared = 0;
  // Answered with 404 or 405.
  Count not_found = 0;
  Count page_loads = 0;
  Count without_credential = 0;
  Count events = 0;

  Count repeats = 0;
  // Each of these is a part of `repeats`.
  Count same_key = 0;
  Count stopped = 0;
  Count refused = 0;
  Count answered_alike = 0;
  Count after_failure = 0;
  // Without a key, and later than the default window of `debounce`.
  Count late = 0;
  // Without a key, and far into a run of them, as polling is.
  Count in_long_runs = 0;

  // Requests that would be repeats but for a field which may tell two orders apart.
  Count unclear = 0;
  Count key_reused = 0;

  Gaps gaps;
  Tally<FieldCounts, 10> fields;
  Tally<Count, 4> keys;
  Tally<Count, most_credentials> credentials;
  Tally<ClientCounts, 8> clients;

  Protocol protocol = Protocol::http;
  // The route that took the latest request. Empty if there was none.
  std::string route;
  // False if the service answers all requests alike, so that a like answer to a repeat says
  // nothing.
  bool answers_differ = false;

  void operator+=(const Counts& other);

  bool is_steady() const { return in_long_runs * 2 > repeats - same_key; }
  // Whether nothing suggests that the field tells two orders apart.
  bool can_ignore(const FieldCounts& field) const;
  // The sources of the fields that repeats differ in, and that can be ignored.
  std::vector<std::string> varying() const;
  // The sources of those that cannot be judged.
  std::vector<std::string> unclear_fields() const;
  Count with_key() const;
  // The repeats that reached the service, and that it neither refused nor answered as before.
  Count let_through() const;
};

}  // namespace onceguard::observe
