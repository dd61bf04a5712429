#include "library/attempt_state.hpp"

#include <stdexcept>

#include "base/log.hpp"
#include "library/runtime.hpp"

namespace onceguard::detail {

AttemptState::AttemptState(Runtime& runtime)
    : claims(runtime.claims()), dropped_claims_(runtime.dropped_claims()) {}

void AttemptState::publish_decision() {
  give_back_if_last();
  decided_.open();
}

void AttemptState::await_decision() {
  decided_.wait();
  decision_seen_ = true;
}

void AttemptState::begin_ending() {
  if (ended_.exchange(true)) throw std::logic_error("onceguard: the attempt has already ended");
}

void AttemptState::leave() {
  if (!decision_seen_) {
    ++dropped_claims_;
    return give_back_if_last();
  }
  if (ended_) return;
  ended_ = true;
  if (claim()) claims.finish(claim(), core::Ending::unknown, std::nullopt, nullptr);
  log_if_held();
}

bool AttemptState::proves_no_effect(const std::exception_ptr& error) const {
  if (!error) return false;
  try {
    std::rethrow_exception(error);
  } catch (const NoEffect& declared) {
    return !declared.has_met_a_key_.exchange(true) || release_on.contains(error);
  } catch (...) {
    return release_on.contains(error);
  }
}

void AttemptState::log_if_held() const {
  // A call with steps needs no operator, since its next attempt takes it over.
  if (!has_steps && claim() && claim().lease()->is_held)
    log::warn("key held: the work may have had its effect", {{"record", id}});
}

// The store's callback and a departing owner each call this. The second call means that the owner
// left without seeing the decision, so the work never began.
void AttemptState::give_back_if_last() {
  if (!one_side_done_.exchange(true)) return;
  if (claim()) claims.finish(claim(), core::Ending::not_started, std::nullopt, nullptr);
  --dropped_claims_;
}

bool AttemptState::lease_lost() {
  if (claim() && !ended_ && (claim().lease_lost() || Clock::now() >= claim().safe_until())) {
    lease_lost_ = true;
  }
  return lease_lost_;
}

}  // namespace onceguard::detail
