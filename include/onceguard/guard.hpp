#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <onceguard/ask.hpp>
#include <onceguard/claim.hpp>
#include <onceguard/defaults.hpp>
#include <onceguard/detail/phases.hpp>
#include <onceguard/exceptions.hpp>
#include <onceguard/key.hpp>
#include <onceguard/outcome.hpp>
#include <onceguard/store.hpp>

namespace onceguard {

class Steps;
struct StepOptions;

struct GuardOptions {
  // How long finished work is remembered. At least 1 s.
  std::chrono::milliseconds window = default_window;
  // How soon a dead owner is noticed. At least 1 s. It is renewed while the work runs.
  std::chrono::milliseconds lease = default_lease;
  // How long a duplicate waits for running work before it is in_flight.
  std::chrono::milliseconds wait{};
  // How long an unknown outcome holds its key. By default the window, and at least 24 h.
  std::optional<std::chrono::milliseconds> hold_for{};
  // By default, the key is held.
  std::optional<OnUnknown> on_unknown{};
  OnStoreDown on_store_down = OnStoreDown::reject;
  // The largest encoded result that is stored.
  std::size_t max_result = 1 << 20;
  // For an exception that is neither NoEffect nor in `release_on`. Use release only for work that
  // undoes its effect whenever it throws: a time-out does not mean that nothing happened.
  OnException on_exception = OnException::hold;
  // Called on the claiming thread when a key is held for an attempt that was made with this option
  // too. The claim then goes on as the finding says. What it throws is thrown on, and the key stays
  // held. It cannot go with OnUnknown::retry.
  std::function<Finding(const Question&)> ask{};
  // Exceptions that, like NoEffect, mean that the work had no effect.
  Exceptions release_on{};
  // Names that this guard had before, at most 8. Records under those names still stop duplicates,
  // and this guard's records stop duplicates in programs that still use an old name.
  std::vector<std::string> former_groups{};
};

// Runs work once per key. Guards with one name and namespace share their keys, in any process.
// Thread-safe and cheap to copy. The work runs on the calling thread and may use other guards.
class Guard {
 public:
  // Throws std::invalid_argument for an empty name or an option out of range.
  Guard(const Store& store, std::string_view name, const GuardOptions& options = {});

  // Calls `work()` or `work(Attempt&)` unless the key has a record, and stores what it returns.
  // What the work throws is thrown on, and holds the key unless it is NoEffect or the options say
  // otherwise. Whatever else happens is a Status. A result for which `is_failure` is true frees the
  // key.
  template <class Work, class Judge = detail::NeverFailure>
  Outcome<detail::ResultOf<Work>> run(const Key& key, Work&& work, Judge&& is_failure = {}) const {
    Claim granted = claim(key);
    return run_under(granted, work, is_failure);
  }

  // A function that runs `work(arguments...)` once per `key_from(arguments...)`.
  template <class Work, class KeyFrom>
  auto wrap(Work work, KeyFrom key_from) const {
    return [guard = *this, work = std::move(work), key_from = std::move(key_from)](auto&&... args) {
      return guard.run(key_from(std::as_const(args)...),
                       [&] { return work(std::forward<decltype(args)>(args)...); });
    };
  }
  // The same, with all the arguments as the key.
  template <class Work>
  auto wrap(Work work) const {
    return wrap(std::move(work), [](const auto&... args) { return Key::of(args...); });
  }

  // Calls `work(Steps&)`, whose every effect must be inside a step. After a crash or an exception,
  // the next call runs it again, and its finished steps are replayed. steps.hpp defines this.
  template <class Work>
  auto run_steps(const Key& key, Work&& work) const;

  // For work that ends on another thread or in a callback. Blocks until the store has answered.
  Claim claim(const Key& key) const;

 private:
  friend struct detail::Phases;
  friend class Steps;
  struct Settings;

  // Throws std::invalid_argument for options that cannot go with steps.
  Guard for_call_with_steps(const Key& key) const;
  Guard for_step(std::string_view name, const StepOptions& options) const;
  Guard with(Settings settings) const;

  // If a finding is given, it is applied to the record before the key is claimed.
  Claim begin_claim(const Key& key, const Question* question = nullptr,
                    Finding finding = Finding::unknown()) const;
  bool begin_asking(const Key& key, Claim& held) const;

  template <class Work, class Judge>
  static Outcome<detail::ResultOf<Work>> run_under(Claim& granted, Work& work, Judge& is_failure) {
    using T = detail::ResultOf<Work>;
    Outcome<T> outcome = detail::Phases::outcome_of<T>(granted);
    if (!granted) return outcome;
    outcome.result.emplace(call_or_end(work, granted));
    detail::Phases::begin_ending(granted, outcome, is_failure);
    outcome.recorded = granted.await_ending();
    return outcome;
  }

  // Only an exception from the work itself may free the key. One from moving its result may not.
  template <class Work>
  static auto call_or_end(Work& work, Claim& granted) {
    try {
      return detail::value_of_call(work, granted);
    } catch (...) {
      detail::Phases::begin_ending_after_exception(granted, std::current_exception());
      granted.await_ending();
      throw;
    }
  }

  std::shared_ptr<const Settings> settings_;
};

}  // namespace onceguard
