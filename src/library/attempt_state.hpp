#pragma once

#include <atomic>
#include <memory>
#include <stop_token>
#include <string>

#include <onceguard/exceptions.hpp>
#include <onceguard/outcome.hpp>

#include "core/claims.hpp"
#include "library/latch.hpp"

namespace onceguard::detail {

class Runtime;

// The state that an Attempt (the owner) shares with the store's callbacks. It owns no Runtime and
// nothing of the user's, so it is safe to destroy on a store's thread.
class AttemptState : public std::enable_shared_from_this<AttemptState> {
 public:
  explicit AttemptState(Runtime& runtime);
  virtual ~AttemptState() = default;

  // Called by the store's callback once `id` and claim() are set. They do not change afterwards.
  void publish_decision();

  // Called by the owner. Once it returns, the work may have begun.
  void await_decision();
  // Throws std::logic_error on the second call.
  void begin_ending();
  void leave();
  // Whether the work, by throwing this, says that it had no effect.
  bool proves_no_effect(const std::exception_ptr& error) const;
  // Call it once the ending has begun.
  void log_if_held() const;
  // The answer that the owner is waiting for.
  Latch& awaited() { return ended_ ? ending_written : decided_; }

  // Callable from any thread.
  bool ended() const { return ended_; }
  bool lease_lost();

  // Keeps this object alive until the pending callback, which moves the pointer out. Capturing it
  // in the callback would cost an allocation.
  std::shared_ptr<AttemptState> pin;

  core::Claims& claims;
  std::string id;
  // Empty unless the work is to run under a record.
  virtual const core::Claim& claim() const = 0;
  bool is_step = false;
  bool has_steps = false;
  bool holds_on_exception = true;
  Exceptions release_on;
  Recorded recorded = Recorded::nothing;
  Latch ending_written;
  std::stop_source lease_lost_source{std::nostopstate};

 private:
  void give_back_if_last();

  std::atomic<std::size_t>& dropped_claims_;
  Latch decided_;
  bool decision_seen_ = false;
  std::atomic<bool> ended_{false};
  std::atomic<bool> lease_lost_{false};
  std::atomic<bool> one_side_done_{false};
};

}  // namespace onceguard::detail
