#include <onceguard/claim.hpp>

#include <stdexcept>
#include <utility>

#include <onceguard/detail/phases.hpp>

#include "base/log.hpp"
#include "base/text.hpp"
#include "library/claim_state.hpp"
#include "policy/outcome.hpp"

namespace onceguard {
namespace {

using detail::ClaimState;

ClaimState& own(detail::AttemptState& state) {
  return static_cast<ClaimState&>(state);
}

Status status_of(const core::Decision& decision) {
  switch (policy::outcome_of(decision, /*replays=*/true)) {
    case policy::Outcome::executed:
      return Status::granted;
    case policy::Outcome::in_flight:
      return Status::in_flight;
    case policy::Outcome::replayed:
      return Status::replayed;
    case policy::Outcome::result_not_kept:
      return decision.result_is_undecryptable ? Status::result_unreadable : Status::result_not_kept;
    case policy::Outcome::key_reused:
      return Status::key_reused;
    case policy::Outcome::store_unavailable:
      return Status::store_unavailable;
    default:
      return Status::outcome_unknown;
  }
}

Recorded recorded_of(core::Written written) {
  if (written == core::Written::yes) return Recorded::yes;
  return written == core::Written::not_yet ? Recorded::not_yet : Recorded::not_owner;
}

}  // namespace

void ClaimState::decide(core::Decision decision) {
  status = status_of(decision);
  granted = std::move(decision.claim);
  if (!decision.found_at.empty()) id = std::move(decision.found_at);
  if (decision.result) result = *decision.result;
  retry_after = decision.time_left;
  question = std::move(decision.question);
  error = std::move(decision.error);
  if (status == Status::store_unavailable && allow_unprotected) {
    status = Status::unprotected;
    static log::Throttle throttle;
    throttle.warn("store is down; running unprotected", {{"record", id}, {"cause", error}});
  }
  publish_decision();
}

Status ClaimState::end(core::Ending ending, std::optional<std::string_view> new_result) {
  if (!may_run()) {
    throw std::logic_error(concat({"onceguard: the claim was not granted: ", name_of(status)}));
  }
  begin_ending();
  if (new_result && new_result->size() > max_result) new_result.reset();
  if (granted) {
    pin = shared_from_this();
    claims.finish(granted, ending, new_result, [this](core::Written written) {
      const auto alive = std::move(pin);
      recorded = recorded_of(written);
      ending_written.open();
    });
    log_if_held();
  } else {
    ending_written.open();
  }
  had_no_effect = ending == core::Ending::no_effect || ending == core::Ending::not_started;
  if (had_no_effect) return Status::failed;
  if (ending != core::Ending::done) return Status::outcome_unknown;
  return granted ? Status::executed : Status::unprotected;
}

Claim::operator bool() const {
  return own(state()).may_run();
}

Status Claim::status() const {
  return own(state()).status;
}

std::chrono::milliseconds Claim::retry_after() const {
  return own(state()).retry_after;
}

const std::string& Claim::error() const {
  return own(state()).error;
}

std::string_view Claim::stored_result() const {
  return own(state()).result;
}

Recorded Claim::release() {
  begin_no_effect();
  return await_ending();
}

Recorded Claim::hold() {
  mark_unknown();
  return release();
}

Recorded Claim::not_started() {
  own(state()).end(core::Ending::not_started, std::nullopt);
  return await_ending();
}

Recorded detail::Phases::end_as_stopped(Claim& claim) {
  own(claim.state()).end(core::Ending::stopped, std::nullopt);
  return claim.await_ending();
}

void detail::Phases::begin_ending_after_exception(Claim& claim, const std::exception_ptr& error) {
  const bool frees = claim.state().proves_no_effect(error) || !claim.state().holds_on_exception;
  if (!is_marked(claim) && !frees) claim.mark_unknown();
  claim.begin_no_effect();
}

bool detail::Phases::had_no_effect(const Claim& claim) {
  return own(claim.state()).had_no_effect;
}

bool detail::Phases::would_free(const Claim& claim, const std::exception_ptr& error) {
  const AttemptState& state = claim.state();
  return !state.holds_on_exception || state.release_on.contains(error) ||
         Exceptions::of<NoEffect>().contains(error);
}

Status Claim::begin_ending(const std::optional<std::string>& result) {
  if (mark() != Mark::none) return begin_no_effect();
  return own(state()).end(core::Ending::done, result);
}

Status Claim::begin_no_effect() {
  if (mark() == Mark::not_started) return own(state()).end(core::Ending::not_started, std::nullopt);
  const auto ending = mark() == Mark::unknown ? core::Ending::unknown : core::Ending::no_effect;
  return own(state()).end(ending, std::nullopt);
}

Recorded Claim::await_ending() {
  return detail::Phases::await_ending(*this);
}

}  // namespace onceguard
