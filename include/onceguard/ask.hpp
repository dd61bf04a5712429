#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <onceguard/claim.hpp>

// Types for GuardOptions::ask, which finds out whether an attempt with an unknown outcome had its
// effect.
namespace onceguard {

struct Question {
  // The record's id, and that attempt's Attempt::attempt_id().
  std::string id;
  std::string attempt_id;
  std::vector<std::pair<std::string, std::string>> labels;
  // That attempt's Attempt::step_key().
  std::string step_key{};
};

class Finding {
 public:
  // The outcome cannot be found out now. The key stays held, and the next call asks again.
  static Finding unknown() { return {Effect::unknown, {}}; }
  // The attempt had no effect **and never will**. It may still be running somewhere, so make sure
  // that it cannot commit before saying this; sql::AttemptTable does.
  static Finding none() { return {Effect::none, {}}; }
  // The work happened. The result, of the type that the work returns, is replayed from now on.
  template <class T>
  static Finding done(const T& result) {
    return {Effect::done, detail::try_encode(result)};
  }
  static Finding done() { return {Effect::done, {}}; }

 private:
  friend class Guard;

  enum class Effect { unknown, none, done };

  Finding(Effect effect, std::optional<std::string> result)
      : effect_(effect), result_(std::move(result)) {}

  Effect effect_;
  std::optional<std::string> result_;
};

}  // namespace onceguard
