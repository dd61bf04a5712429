#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <onceguard/claim.hpp>
#include <onceguard/outcome.hpp>

// Not part of the API: what the blocking and the coroutine forms share.
namespace onceguard {

class Admission;
class Guard;
class Key;
class Route;
struct HttpAnswerView;
struct HttpRequest;

namespace detail {

struct NeverFailure {
  template <class T>
  bool operator()(const T&) const {
    return false;
  }
};

// Passes the attempt only to work that takes it.
template <class Work, class... Args>
decltype(auto) call(Work& work, Attempt& attempt, Args&... args) {
  if constexpr (std::is_invocable_v<Work&, Args&..., Attempt&>) {
    return std::invoke(work, args..., attempt);
  } else {
    return std::invoke(work, args...);
  }
}

template <class Work, class... Args>
using ResultOf = std::remove_cvref_t<decltype(call(std::declval<Work&>(), std::declval<Attempt&>(),
                                                   std::declval<Args&>()...))>;

template <class Work>
auto value_of_call(Work& work, Attempt& attempt) {
  if constexpr (std::is_void_v<ResultOf<Work>>) {
    call(work, attempt);
    return std::monostate{};
  } else {
    return call(work, attempt);
  }
}

// Each exchange with the store has two phases. begin_* starts it and does not block. await_* gets
// its result, and blocks unless ready() is true.
struct Phases {
  // Returns the guard that a job needs. A job's keys start with the job's name, so its keys in a
  // former group must start with that group's name.
  static Guard for_job(const Guard& guard);

  static Claim begin_claim(const Guard& guard, const Key& key);
  // If the guard can ask about the attempt that holds the key, this asks, replaces `claim` with a
  // new claim that awaits its decision, and returns true.
  static bool begin_asking(const Guard& guard, const Key& key, Claim& claim);
  static Admission begin_admission(const Route& route, const HttpRequest& request);
  static Admission begin_token(const Route& route, const HttpRequest& request);
  static void await_decision(Attempt& attempt);

  static void begin_ending(Claim& claim, const std::optional<std::string>& result) {
    claim.begin_ending(result);
  }
  static void begin_no_effect(Claim& claim) { claim.begin_no_effect(); }
  static void begin_ending_after_exception(Claim& claim, const std::exception_ptr& error);
  // Ends work that was stopped because its lease was lost. The key is held, unless an operator has
  // released it.
  static Recorded end_as_stopped(Claim& claim);
  static void begin_finish(Admission& admission, const HttpAnswerView& answer);
  // What Admission::finish returns. Call it once, after begin_finish.
  static std::vector<std::pair<std::string, std::string>> added_headers(Admission& admission);
  static void begin_failure(Admission& admission, const std::exception_ptr& error);
  static Recorded await_ending(Attempt& attempt);

  // Whether the claim was granted, and has ended in a way that frees its key.
  static bool had_no_effect(const Claim& claim);
  // Whether the guard's options take this exception for work that had no effect. A NoEffect counts
  // even if it has freed an inner key.
  static bool would_free(const Claim& claim, const std::exception_ptr& error);

  static bool is_marked(const Attempt& attempt) { return attempt.mark() != Attempt::Mark::none; }
  static bool is_marked_failed(const Attempt& attempt) {
    return attempt.mark() == Attempt::Mark::no_effect;
  }
  // For a claim whose work turns out not to begin.
  static void mark_not_started(Attempt& attempt) { attempt.mark_ = Attempt::Mark::not_started; }
  static bool ready(const Attempt& attempt);
  // `wake` runs once, on any thread, when ready() is true. It must not block.
  static void when_ready(Attempt& attempt, std::function<void()> wake);

  template <class T>
  static Outcome<T> outcome_of(const Claim& claim) {
    Outcome<T> outcome{claim.status(), {}, claim.id(), claim.retry_after(), claim.error()};
    if constexpr (std::is_void_v<T>) {
      if (outcome.status == Status::result_not_kept ||
          outcome.status == Status::result_unreadable) {
        outcome.status = Status::replayed;
      }
      if (outcome.status == Status::replayed) outcome.result.emplace();
    } else if (outcome.status == Status::replayed) {
      static_assert(Encodable<T>, "the result needs ONCEGUARD_DESCRIBE or a Codec of its own");
      outcome.result = claim.result<T>();
      if (!outcome.result) outcome.status = Status::result_unreadable;
    }
    return outcome;
  }

  // `outcome` holds the work's result. If the judge throws, the claim ends as unknown.
  template <class T, class Judge>
  static void begin_ending(Claim& claim, Outcome<T>& outcome, Judge& is_failure) {
    const typename Outcome<T>::Value& result = *outcome.result;
    outcome.status =
        is_failure(result) ? claim.begin_no_effect() : claim.begin_ending(try_encode(result));
  }
};

}  // namespace detail
}  // namespace onceguard
