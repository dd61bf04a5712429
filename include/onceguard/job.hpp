#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <onceguard/guard.hpp>

namespace onceguard {

namespace jobs {
class Calendar;
class TimeSlot;
}  // namespace jobs

// When a job's slots start. Give either `every` or `cron`. The texts need only last until the Job
// is constructed.
struct Schedule {
  // At `offset` plus whole multiples of `every` after 1970-01-01 00:00 UTC.
  std::chrono::milliseconds every{};
  std::chrono::milliseconds offset{};
  // At the times of a crontab line's five fields, such as "0 3 1 * *", on the clocks of `tz`, such
  // as "Europe/Berlin". By default that is the host's zone.
  std::string_view cron{};
  std::string_view tz{};
  // While another slot's work runs, a call is in_flight and leaves its own slot free.
  bool no_overlap = true;
};

namespace detail {

// Not part of the API: the lock that a job with no_overlap takes while any of its slots runs.
class JobLock {
 public:
  static Guard guard_for(const Store& store, std::string_view name, GuardOptions options);

  JobLock(const Guard& guard, std::string_view job);
  JobLock(const JobLock&) = delete;
  JobLock& operator=(const JobLock&) = delete;
  ~JobLock();

  const Claim& claim() const { return claim_; }

 private:
  Claim claim_;
};

}  // namespace detail

// Runs work once per time slot, across hosts. It starts nothing by itself: call it from each host's
// own timer. Thread-safe and cheap to copy.
class Job {
 public:
  using Time = std::chrono::system_clock::time_point;

  // The window and the hold are raised, if need be, to outlast the slot. Throws
  // std::invalid_argument if `every` is under a second, for a wrong `cron` or `tz`, and like
  // Guard's constructor.
  Job(const Store& store, std::string_view name, Schedule schedule,
      const GuardOptions& options = {});

  // Guard::run, with the current slot as the key.
  template <class Work>
  auto run(Work&& work) const {
    return run_at(std::chrono::system_clock::now(), std::forward<Work>(work));
  }
  template <class Work>
  auto run_at(Time now, Work&& work) const {
    using T = detail::ResultOf<Work>;
    // The lock is taken after the slot is claimed, so that a call whose slot is already done does
    // not block other calls.
    std::optional<detail::JobLock> lock;
    try {
      return guard_.run(key_at(now), [&](Attempt& attempt) -> T {
        if (lock_guard_) {
          const Claim& held = lock.emplace(*lock_guard_, name_).claim();
          if (!held) {
            detail::Phases::mark_not_started(attempt);
            throw Declined{held};
          }
        }
        return detail::call(work, attempt);
      });
    } catch (const Declined& declined) {
      const Claim& held = declined.lock;
      const bool is_down = held.status() == Status::store_unavailable;
      return Outcome<T>{is_down ? held.status() : Status::in_flight,
                        {},
                        held.id(),
                        held.retry_after(),
                        held.error()};
    }
  }

  // The start of the slot that `now` belongs to. On a host whose clock is slightly early, this is a
  // little after `now`.
  Time slot_at(Time now) const;

  // Use these to judge a result, or to get a Claim or a coroutine. They ignore no_overlap.
  Key key_at(Time now) const;
  const Guard& guard() const { return guard_; }

 private:
  // Thrown through Guard::run, since there is no result to return.
  struct Declined {
    const Claim& lock;
  };

  jobs::TimeSlot slot_of(Time now) const;

  std::string name_;
  std::chrono::milliseconds every_;
  std::chrono::milliseconds offset_;
  std::shared_ptr<const jobs::Calendar> calendar_;
  Guard guard_;
  std::optional<Guard> lock_guard_;
};

}  // namespace onceguard
