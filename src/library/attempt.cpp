#include <onceguard/attempt.hpp>

#include <stdexcept>
#include <utility>

#include <onceguard/detail/phases.hpp>

#include "core/steps.hpp"
#include "library/attempt_state.hpp"
#include "library/runtime.hpp"

namespace onceguard {

Attempt::Attempt(std::shared_ptr<detail::Runtime> runtime,
                 std::shared_ptr<detail::AttemptState> state)
    : runtime_(std::move(runtime)), state_(std::move(state)) {}

Attempt& Attempt::operator=(Attempt&& other) noexcept {
  Attempt replaced{std::move(other)};
  runtime_.swap(replaced.runtime_);
  state_.swap(replaced.state_);
  std::swap(mark_, replaced.mark_);
  return *this;
}

Attempt::~Attempt() {
  if (state_) state_->leave();
}

detail::AttemptState& Attempt::state() const {
  if (!state_) throw std::logic_error("onceguard: the attempt was moved from");
  return *state_;
}

const std::string& Attempt::id() const {
  return state().id;
}

std::uint64_t Attempt::number() const {
  return state().claim() ? state().claim().attempt() : 1;
}

std::string Attempt::attempt_id() const {
  return state().claim() ? state().claim().attempt_id() : std::string{};
}

std::string Attempt::step_key() const {
  return state().is_step ? core::step_key(id()) : std::string{};
}

bool Attempt::lease_lost() const {
  return state().lease_lost();
}

std::stop_token Attempt::lease_lost_token() {
  std::stop_source& source = state().lease_lost_source;
  if (!source.stop_possible() && state_->claim()) {
    source = std::stop_source{};
    runtime_->lease_watch().add(state_);
  }
  return source.get_token();
}

namespace detail {

void Phases::await_decision(Attempt& attempt) {
  attempt.state().await_decision();
}

Recorded Phases::await_ending(Attempt& attempt) {
  AttemptState& state = attempt.state();
  state.ending_written.wait();
  return state.recorded;
}

bool Phases::ready(const Attempt& attempt) {
  return attempt.state().awaited().is_open();
}

void Phases::when_ready(Attempt& attempt, std::function<void()> wake) {
  attempt.state().awaited().when_open(std::move(wake));
}

}  // namespace detail
}  // namespace onceguard
