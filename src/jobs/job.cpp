#include <onceguard/job.hpp>

#include <algorithm>
#include <stdexcept>

#include "base/text.hpp"
#include "jobs/calendar.hpp"
#include "jobs/time_slot.hpp"

namespace onceguard {
namespace {

std::shared_ptr<const jobs::Calendar> calendar_of(const Schedule& schedule) {
  if (schedule.cron.empty()) {
    if (!schedule.tz.empty()) throw std::invalid_argument("tz needs cron; every counts in UTC");
    return nullptr;
  }
  if (schedule.every != Duration::zero() || schedule.offset != Duration::zero()) {
    throw std::invalid_argument("a schedule has either cron, or every and offset");
  }
  return std::make_shared<jobs::Calendar>(jobs::Cron{schedule.cron}, schedule.tz);
}

GuardOptions outlasting(const jobs::TimeSlot& slot, GuardOptions options) {
  options.window = std::max(options.window, slot.keep_for());
  if (options.hold_for) options.hold_for = std::max(*options.hold_for, slot.keep_for());
  return options;
}

}  // namespace

Guard detail::JobLock::guard_for(const Store& store, std::string_view name, GuardOptions options) {
  // The lock's record only shows that a run is alive, so it may be short-lived and taken over. The
  // slot's record says whether work ran.
  options.window = std::chrono::seconds{1};
  options.hold_for = options.window;
  options.on_unknown = OnUnknown::retry;
  options.ask = nullptr;
  return {store, name, options};
}

detail::JobLock::JobLock(const Guard& guard, std::string_view job)
    : claim_(guard.claim(concat({job, "@running"}))) {}

detail::JobLock::~JobLock() {
  if (claim_) claim_.release();
}

Job::Job(const Store& store, std::string_view name, Schedule schedule, const GuardOptions& options)
    : name_(name),
      every_(schedule.every),
      offset_(schedule.offset),
      calendar_(calendar_of(schedule)),
      guard_(detail::Phases::for_job(
          {store, name, outlasting(slot_of(std::chrono::system_clock::now()), options)})) {
  if (schedule.no_overlap)
    lock_guard_ = detail::Phases::for_job(detail::JobLock::guard_for(store, name, options));
}

jobs::TimeSlot Job::slot_of(Time now) const {
  return calendar_ ? jobs::TimeSlot{now, *calendar_} : jobs::TimeSlot{now, every_, offset_};
}

Job::Time Job::slot_at(Time now) const {
  return slot_of(now).start();
}

Key Job::key_at(Time now) const {
  return slot_of(now).key(name_);
}

}  // namespace onceguard
