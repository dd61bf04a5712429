#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/store.hpp"
#include "guard/observer.hpp"
#include "telemetry/counter_table.hpp"
#include "telemetry/histogram.hpp"
#include "telemetry/recent_ids.hpp"

namespace onceguard::telemetry {

// What a process counts about its requests and its store. As an observer it also logs each
// refusal. Thread-safe. Rows go by the route's name, so they outlast a reload.
class Metrics final : public guard::Observer {
 public:
  // A row of requests() has a column for each outcome, one for each outcome that was not enforced,
  // and these two.
  static constexpr std::size_t first_not_enforced_column = policy::outcome_count;
  static constexpr std::size_t local_column = 2 * policy::outcome_count;
  static constexpr std::size_t allow_column = local_column + 1;

  struct StoreErrors {
    std::uint64_t unavailable = 0;
    std::uint64_t uncertain = 0;
  };

  explicit Metrics(std::size_t max_route_labels = 1000);

  void observe(const guard::Event& event) override;

  // A write that no route took, and that is not listed under `unguarded`.
  void count_unguarded_write(std::string_view service) { unguarded_writes_.row(service)[0].add(); }

  // Times each command of a loop's store. Call it on that loop's thread; the result is for that
  // thread alone, and must not outlive this object.
  std::unique_ptr<core::Store> meter(std::unique_ptr<core::Store> on_loop);

  CounterTable::Totals requests() const { return requests_.totals(); }
  // These two have one column.
  CounterTable::Totals unguarded_writes() const { return unguarded_writes_.totals(); }
  CounterTable::Totals keyless_requests() const { return keyless_requests_.totals(); }
  StoreErrors store_errors() const;
  const Histogram& store_latency() const { return store_latency_; }
  Histogram& request_duration() { return request_duration_; }
  // Records that this process has lately left unknown or refused as unknown. Each is given once.
  std::deque<std::string> take_unknown_ids() { return unknown_ids_.take(); }

 private:
  CounterTable requests_;
  CounterTable unguarded_writes_;
  CounterTable keyless_requests_;
  CounterTable store_errors_;
  Histogram store_latency_;
  Histogram request_duration_;
  RecentIds unknown_ids_;
};

}  // namespace onceguard::telemetry
