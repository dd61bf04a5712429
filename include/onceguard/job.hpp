#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include <onceguard/guard.hpp>

namespace onceguard {

// Slots start at `offset` plus whole multiples of `every` after 1970-01-01 00:00 UTC.
struct Schedule {
  std::chrono::milliseconds every{};
  std::chrono::milliseconds offset{};
};

// Runs work once per time slot, across hosts, whatever their time zones. It starts nothing by
// itself: call it from each host's own timer. Thread-safe and cheap to copy.
class Job {
 public:
  using Time = std::chrono::system_clock::time_point;

  // The window and the hold are raised, if need be, to outlast the slot. Throws
  // std::invalid_argument if `every` is under a second, and like Guard's constructor.
  Job(const Store& store, std::string_view name, Schedule schedule, GuardOptions options = {});

  // Guard::run, with the current slot as the key.
  template <class Work>
  auto run(Work&& work) const {
    return run_at(std::chrono::system_clock::now(), std::forward<Work>(work));
  }
  template <class Work>
  auto run_at(Time now, Work&& work) const {
    return guard_.run(key_at(now), std::forward<Work>(work));
  }

  // The start of the slot that `now` means. It is a little after `now` on a host that is early.
  Time slot_at(Time now) const;

  // For a judged result, a Claim or a coroutine.
  Key key_at(Time now) const;
  const Guard& guard() const { return guard_; }

 private:
  std::string name_;
  Schedule schedule_;
  Guard guard_;
};

}  // namespace onceguard
