#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <onceguard/guard.hpp>

namespace onceguard {

// What to do with a step whose earlier attempt may have happened.
struct StepOptions {
  // Use retry only if the step is safe to repeat, as it is when its provider honours
  // Attempt::step_key().
  OnUnknown on_unknown = OnUnknown::hold;
  // As GuardOptions::ask.
  std::function<Finding(const Question&)> ask{};
  // Set this if `ask` looks in an attempt table, as sql::run_step does. Such an `ask` is never
  // asked about an attempt that was made without it, since that wrote no row.
  bool asks_attempt_table = false;
};

// A step has no result to give, so its call cannot go on. Let it pass: Guard::run_steps returns it
// as the call's Outcome.
class StepRefused : public std::runtime_error {
 public:
  StepRefused(std::string_view name, Status refusal, std::string record_id,
              std::chrono::milliseconds time_left = {}, std::string_view cause = {});

  Status status;
  // The step's record.
  std::string id;
  std::chrono::milliseconds retry_after;
};

// The steps of one run of a call. Each is guarded by itself, under the call's key, labels and
// options. Steps are known by name, not by order. Thread-safe, so they may run in parallel, but all
// must have ended before the call's work returns.
class Steps {
 public:
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;

  // Calls `work()` or `work(Attempt&)` as Guard::run does, and returns its result, fresh or stored.
  // Throws StepRefused if there is none. Throws std::logic_error if this run has used the name
  // before, unless that use threw.
  template <class Work>
  detail::ResultOf<Work> run(std::string_view name, Work&& work, const StepOptions& options = {}) {
    Claim granted = claim(name, options);
    try {
      const detail::NeverFailure is_failure;
      auto outcome = Guard::run_under(granted, work, is_failure);
      if (!outcome.result || outcome.status == Status::outcome_unknown)
        throw StepRefused{name, outcome.status, outcome.id, outcome.retry_after, outcome.error};
      note_ending(granted);
      if constexpr (!std::is_void_v<detail::ResultOf<Work>>) return std::move(*outcome.result);
    } catch (...) {
      note_ending(granted);
      free_name(name);
      throw;
    }
  }

  // As Guard::claim, for a step that ends later, such as when your transaction commits.
  Claim claim(std::string_view name, const StepOptions& options = {});

 private:
  friend class Guard;

  Steps(const Guard& guard, const Key& key, Claim& call) : guard_(guard), key_(key), call_(call) {}

  void note_ending(const Claim& step);
  void free_name(std::string_view name);
  // Decides how the call ends, now that its work has thrown.
  void mark_call(const std::exception_ptr& error);

  template <class T>
  static Outcome<T> outcome_of(const StepRefused& refusal) {
    // These two would say that the whole call is done.
    const bool lacks_result =
        refusal.status == Status::result_not_kept || refusal.status == Status::result_unreadable;
    return {lacks_result ? Status::outcome_unknown : refusal.status,
            {},
            refusal.id,
            refusal.retry_after,
            refusal.what()};
  }

  const Guard& guard_;
  const Key& key_;
  Claim& call_;
  // The steps that were claimed, and are not known to have had no effect.
  std::atomic<int> possible_effects_{0};
  std::mutex mutex_;
  // Guarded by the mutex.
  std::set<std::string, std::less<>> names_;
};

template <class Work>
auto Guard::run_steps(const Key& key, Work&& work) const {
  using T = std::remove_cvref_t<std::invoke_result_t<Work&, Steps&>>;
  Claim call = for_call_with_steps(key).claim(key);
  Steps steps{*this, key, call};
  const auto with_steps = [&]() -> T {
    try {
      return std::invoke(work, steps);
    } catch (...) {
      steps.mark_call(std::current_exception());
      throw;
    }
  };
  try {
    const detail::NeverFailure is_failure;
    return run_under(call, with_steps, is_failure);
  } catch (const StepRefused& refusal) {
    return Steps::outcome_of<T>(refusal);
  }
}

}  // namespace onceguard
