#include <onceguard/steps.hpp>

#include "base/text.hpp"

namespace onceguard {

StepRefused::StepRefused(std::string_view name, Status refusal, std::string record_id,
                         std::chrono::milliseconds time_left, std::string_view cause)
    : std::runtime_error(
          concat({"step ", name, ": ", name_of(refusal), cause.empty() ? "" : ": ", cause})),
      status(refusal),
      id(std::move(record_id)),
      retry_after(time_left) {}

Claim Steps::claim(std::string_view name, const StepOptions& options) {
  const Guard guard = guard_.for_step(name, options);
  if (call_.lease_lost())
    throw StepRefused{name, Status::outcome_unknown, call_.id(), {}, "its call has lost its lease"};
  {
    const std::lock_guard lock{mutex_};
    if (!names_.emplace(name).second)
      throw std::logic_error(concat({"onceguard: this call already has a step named ", name}));
  }
  ++possible_effects_;
  try {
    return guard.claim(key_);
  } catch (...) {
    free_name(name);
    throw;
  }
}

void Steps::note_ending(const Claim& step) {
  if (detail::Phases::had_no_effect(step)) --possible_effects_;
}

void Steps::free_name(std::string_view name) {
  const std::lock_guard lock{mutex_};
  names_.erase(names_.find(name));
}

void Steps::mark_call(const std::exception_ptr& error) {
  // A call that is half done stays held, so that operators see it.
  const bool is_free =
      call_.number() == 1 && possible_effects_ == 0 && detail::Phases::would_free(call_, error);
  is_free ? call_.mark_failed() : call_.mark_unknown();
}

}  // namespace onceguard
