#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_state.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/system/system_error.hpp>

#include <onceguard/onceguard.hpp>

// Guards for Asio coroutines: nothing here blocks a thread, and each call resumes on the caller's
// executor. Link onceguard::asio.
namespace onceguard {

namespace detail {

// The store wakes a coroutine by cancelling a timer in the coroutine's frame. This lets the wait
// itself be cancelled, and a store that answers after the io_context is destroyed never touches it.
class Alarm {
 public:
  explicit Alarm(const boost::asio::any_io_executor& executor)
      : timer_(executor, boost::asio::steady_timer::time_point::max()) {
    bell_->timer = &timer_;
  }
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm() {
    const std::lock_guard lock{bell_->mutex};
    bell_->timer = nullptr;
  }

  std::function<void()> ringer() const {
    return [bell = bell_] {
      const std::lock_guard lock{bell->mutex};
      if (bell->timer != nullptr) bell->timer->expires_at({});
    };
  }

  template <class Token>
  auto async_wait(Token& token) {
    return boost::asio::async_initiate<Token&, void(boost::system::error_code)>(
        [this](auto handler) {
          // Copy the pointer: the coroutine may resume on another thread and destroy this object
          // while the lock is still held.
          const std::shared_ptr<Bell> bell = bell_;
          const std::lock_guard lock{bell->mutex};
          timer_.async_wait(std::move(handler));
        },
        token);
  }

 private:
  struct Bell {
    std::mutex mutex;
    boost::asio::steady_timer* timer = nullptr;
  };

  boost::asio::steady_timer timer_;
  std::shared_ptr<Bell> bell_ = std::make_shared<Bell>();
};

inline boost::asio::awaitable<void> until_ready(Attempt& attempt) {
  const auto executor = co_await boost::asio::this_coro::executor;
  Alarm alarm{executor};
  Phases::when_ready(attempt, alarm.ringer());
  boost::system::error_code cancelled;
  auto token = boost::asio::redirect_error(boost::asio::use_awaitable, cancelled);
  co_await alarm.async_wait(token);
  if (!Phases::ready(attempt)) throw boost::system::system_error{cancelled};
}

// Awaiting this throws if the coroutine was cancelled, as awaiting the work would.
inline boost::asio::awaitable<void> cancellation_point() {
  co_return;
}

// Waits for the decision. If the claim is dropped before that, its work has not begun, so it is
// given back and its key is not held.
inline boost::asio::awaitable<void> until_decided(Attempt& attempt) {
  if (!Phases::ready(attempt)) {
    co_await until_ready(attempt);
    co_await cancellation_point();
  }
  Phases::await_decision(attempt);
}

inline boost::asio::awaitable<Recorded> until_recorded(Attempt& attempt) {
  if (!Phases::ready(attempt)) co_await until_ready(attempt);
  co_return Phases::await_ending(attempt);
}

inline bool is_abort(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const boost::system::system_error& failure) {
    return failure.code() == boost::asio::error::operation_aborted;
  } catch (...) {
    return false;
  }
}

// Work that was cancelled half way may have had its effect. It need not throw operation_aborted:
// Asio's || and && throw multiple_exceptions, and clients throw errors of their own.
inline void mark_if_cancelled(Attempt& attempt, const std::exception_ptr& error,
                              const boost::asio::cancellation_state& state) {
  if (Phases::is_marked(attempt)) return;
  if (state.cancelled() != boost::asio::cancellation_type::none || is_abort(error)) {
    attempt.mark_unknown();
  }
}

}  // namespace detail

// Guard::claim. If it is cancelled, a claim that is granted later is given back.
inline boost::asio::awaitable<Claim> async_claim(Guard guard, Key key) {
  Claim claim = detail::Phases::begin_claim(guard, key);
  co_await detail::until_decided(claim);
  if (detail::Phases::begin_asking(guard, key, claim)) co_await detail::until_decided(claim);
  co_return claim;
}

// The coroutine forms of Claim::complete and Claim::release. The claim must outlive the call. The
// ending is sent before the first co_await, so it is written even if the coroutine is cancelled.
template <class T = std::monostate>
boost::asio::awaitable<Recorded> async_complete(Claim& claim, const T& result = {}) {
  detail::Phases::begin_ending(claim, detail::try_encode(result));
  return detail::until_recorded(claim);
}

inline boost::asio::awaitable<Recorded> async_release(Claim& claim) {
  detail::Phases::begin_no_effect(claim);
  return detail::until_recorded(claim);
}

// Guard::run, for work that returns an awaitable. Work that throws operation_aborted, throws
// anything once cancelled, or whose coroutine is destroyed, counts as unknown.
template <class Work, class Judge = detail::NeverFailure,
          class T = typename detail::ResultOf<Work>::value_type>
boost::asio::awaitable<Outcome<T>> async_run(Guard guard, Key key, Work work,
                                             Judge is_failure = {}) {
  Claim claim = detail::Phases::begin_claim(guard, key);
  co_await detail::until_decided(claim);
  if (detail::Phases::begin_asking(guard, key, claim)) co_await detail::until_decided(claim);
  Outcome<T> outcome = detail::Phases::outcome_of<T>(claim);
  if (!claim) co_return outcome;

  std::exception_ptr error;
  try {
    auto running = detail::call(work, claim);
    if constexpr (std::is_void_v<T>) {
      co_await std::move(running);
      outcome.result.emplace();
    } else {
      T result = co_await std::move(running);
      outcome.result.emplace(std::move(result));
    }
  } catch (...) {
    error = std::current_exception();
  }

  if (error) {
    const auto cancellation = co_await boost::asio::this_coro::cancellation_state;
    detail::mark_if_cancelled(claim, error, cancellation);
    detail::Phases::begin_ending_after_exception(claim, error);
  } else {
    detail::Phases::begin_ending(claim, outcome, is_failure);
  }
  if (!detail::Phases::ready(claim)) co_await detail::until_ready(claim);
  outcome.recorded = detail::Phases::await_ending(claim);
  if (error) std::rethrow_exception(error);
  co_return outcome;
}

}  // namespace onceguard
