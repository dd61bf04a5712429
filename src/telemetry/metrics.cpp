#include "telemetry/metrics.hpp"

#include <array>
#include <utility>

#include "base/crypto.hpp"
#include "base/log.hpp"
#include "core/record.hpp"

namespace onceguard::telemetry {
namespace {

using policy::Outcome;

constexpr std::array<std::int64_t, 12> store_bounds_us{
    250, 500, 1'000, 2'500, 5'000, 10'000, 25'000, 50'000, 100'000, 250'000, 1'000'000, 2'500'000};
// Up to the default `timeout`, and a little beyond.
constexpr std::array<std::int64_t, 15> request_bounds_us{
    1'000,   2'500,     5'000,     10'000,    25'000,     50'000,     100'000,   250'000,
    500'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000, 30'000'000, 60'000'000};

// The columns of the row that counts store errors.
constexpr std::size_t unavailable_column = 0;
constexpr std::size_t uncertain_column = 1;

log::Level level_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::executed:
    case Outcome::replayed:
    case Outcome::unprotected:
    case Outcome::token_issued:
      return log::Level::debug;
    // These may leave a key for an operator to resolve, so they stay visible at `warn`.
    case Outcome::upstream_failed:
    case Outcome::upstream_timeout:
    case Outcome::outcome_unknown:
      return log::Level::warn;
    default:
      return log::Level::info;
  }
}

void log_event(log::Level level, const guard::Event& event) {
  std::string_view message = "request refused";
  if (level == log::Level::debug) message = "request served";
  if (event.not_enforced) message = "request would be refused";
  log::write(level, message,
             {{"route", event.route},
              {"outcome", name_of(event.outcome)},
              {"record", event.record_id},
              {"caller", to_hex(event.caller_hash)}});
}

bool leaves_unknown(const core::Command& command) {
  if (command.kind != core::Command::Kind::swap) return false;
  const auto record = core::decode_head(command.value);
  return record && record->state == core::State::unknown;
}

class MeteredStore final : public core::Store {
 public:
  MeteredStore(std::unique_ptr<core::Store> inner, std::span<CounterTable::Counter> errors,
               Histogram& latency, RecentIds& unknown_ids)
      : errors_(errors), latency_(latency), unknown_ids_(unknown_ids), inner_(std::move(inner)) {}

  // The callback waits in a slot, so that the wrapper is small enough to need no allocation.
  void submit(core::Command command, Callback callback) override {
    if (leaves_unknown(command)) {
      callback = [this, id = command.key, callback = std::move(callback)](core::Reply reply) {
        unknown_ids_.add(id);
        callback(std::move(reply));
      };
    }
    if (free_slots_.empty()) {
      free_slots_.push_back(slots_.size());
      slots_.emplace_back();
    }
    const std::size_t slot = free_slots_.back();
    free_slots_.pop_back();
    slots_[slot] = {Clock::now(), std::move(callback)};
    inner_->submit(std::move(command), [this, slot](core::Reply reply) {
      const Pending pending = std::move(slots_[slot]);
      free_slots_.push_back(slot);
      count(reply, Clock::now() - pending.started);
      pending.callback(std::move(reply));
    });
  }

  void scan(core::ScanRequest request, ScanCallback callback) override {
    inner_->scan(std::move(request), std::move(callback));
  }

 private:
  struct Pending {
    TimePoint started;
    Callback callback;
  };

  void count(const core::Reply& reply, Clock::duration took) {
    if (reply.local || reply.status == core::Reply::Status::unavailable) {
      errors_[unavailable_column].add();
      // Do not time these. Most fail at once without reaching the store, which would make an outage
      // look fast.
      return;
    }
    if (reply.status == core::Reply::Status::uncertain) errors_[uncertain_column].add();
    latency_.add("", took);
  }

  std::span<CounterTable::Counter> errors_;
  Histogram& latency_;
  RecentIds& unknown_ids_;
  std::vector<Pending> slots_;
  std::vector<std::size_t> free_slots_;
  std::unique_ptr<core::Store> inner_;
};

}  // namespace

Metrics::Metrics(std::size_t max_route_labels)
    : requests_(allow_column + 1, max_route_labels),
      unguarded_writes_(1, max_route_labels),
      keyless_requests_(1, max_route_labels),
      store_errors_(uncertain_column + 1, 1),
      store_latency_(store_bounds_us, 1),
      request_duration_(request_bounds_us, max_route_labels) {}

void Metrics::observe(const guard::Event& event) {
  const auto row = requests_.row(event.route);
  const auto column = static_cast<std::size_t>(event.outcome);
  row[event.not_enforced ? first_not_enforced_column + column : column].add();
  if (!event.degraded.empty()) row[event.degraded == "local" ? local_column : allow_column].add();
  if (event.outcome == Outcome::unprotected && event.degraded.empty() && !event.route.empty())
    keyless_requests_.row(event.route)[0].add();
  if (event.outcome == Outcome::outcome_unknown) unknown_ids_.add(event.record_id);
  if (const log::Level level = level_of(event.outcome); log::enabled(level)) {
    log_event(level, event);
  }
}

std::unique_ptr<core::Store> Metrics::meter(std::unique_ptr<core::Store> on_loop) {
  return std::make_unique<MeteredStore>(std::move(on_loop), store_errors_.row(""), store_latency_,
                                        unknown_ids_);
}

Metrics::StoreErrors Metrics::store_errors() const {
  std::vector<std::uint64_t> row = store_errors_.totals()[""];
  row.resize(uncertain_column + 1);
  return {row[unavailable_column], row[uncertain_column]};
}

}  // namespace onceguard::telemetry
