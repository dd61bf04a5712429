#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include <onceguard/outcome.hpp>
#include <onceguard/store.hpp>

namespace onceguard {

namespace detail {
class AttemptState;
struct Phases;
}  // namespace detail

// One try at the work, as the work sees it. While it lives, its lease is renewed. One thread at a
// time may use it, except that any may call lease_lost().
class Attempt {
 public:
  // The record's id. It is the same for every attempt, so it suits a downstream idempotency key.
  const std::string& id() const;
  // Starts at 1, and grows by one with each takeover.
  std::uint64_t number() const;
  // 32 hex digits that no other attempt has. Empty for work that runs unprotected.
  std::string attempt_id() const;
  // 32 hex digits that all attempts of a step share, for its provider's Idempotency-Key. Empty for
  // work that is no step.
  std::string step_key() const;

  // True if another attempt may have taken over: the record is no longer this one's, or the store
  // has confirmed no renewal for a whole lease. Work that can stop should.
  bool lease_lost() const;
  // A token that is asked to stop soon after lease_lost() turns true. Its callbacks run on a thread
  // that does nothing else, so they may block and may call onceguard.
  std::stop_token lease_lost_token();

  // A mark decides the ending, whatever the work then returns or throws. The last one counts.
  // The work had no effect: the key will be free.
  void mark_failed() { mark_ = Mark::no_effect; }
  // The work may have had its effect: the key will be held.
  void mark_unknown() { mark_ = Mark::unknown; }

 protected:
  enum class Mark { none, no_effect, unknown, not_started };

  Attempt(std::shared_ptr<detail::Runtime> runtime, std::shared_ptr<detail::AttemptState> state);
  Attempt(Attempt&& other) noexcept = default;
  Attempt& operator=(Attempt&& other) noexcept;
  ~Attempt();

  // Throws std::logic_error if this was moved from.
  detail::AttemptState& state() const;
  Mark mark() const { return mark_; }

 private:
  friend struct detail::Phases;

  std::shared_ptr<detail::Runtime> runtime_;
  std::shared_ptr<detail::AttemptState> state_;
  Mark mark_ = Mark::none;
};

}  // namespace onceguard
