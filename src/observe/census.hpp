#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "base/budget.hpp"
#include "observe/endpoint_table.hpp"
#include "observe/repeats.hpp"

namespace onceguard::observe {

bool is_write(std::string_view method);

struct Report {
  // Worst first.
  std::vector<Endpoint> endpoints;
  // Writes to addresses that the service does not have, or for which there was no room.
  Count other_requests = 0;
};

// Counts the writes to each endpoint and their repeats, in bounded memory and time. It keeps
// hashes, and the names of fields. Thread-safe.
class Census {
 public:
  Census();

  // Counts a write whose head has arrived. Returns whether to compare() it.
  bool count(std::string_view service, const http::RequestView& request, Cost cost, TimePoint now);

  // `request` need not have its body. `route` is empty if none took it.
  void compare(std::string_view service, const http::RequestView& request, std::string_view route,
               const Reading& reading, const Result& result);

  Report report() const;

  Hash secret() const { return secret_; }
  // For the bodies that wait to be read.
  Budget& budget() { return budget_; }

 private:
  void start_second(TimePoint now);

  const Hash secret_;
  Budget budget_;

  // Guards all that follows.
  mutable std::mutex mutex_;
  EndpointTable table_;
  // Made on first use, since it is large.
  std::optional<Repeats> repeats_;
  Count other_requests_ = 0;
  TimePoint next_second_;
  // In this second.
  Cost spent_ = 0;
  std::size_t size_when_folded_ = 0;
};

}  // namespace onceguard::observe
