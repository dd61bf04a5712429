#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "verify/sender.hpp"

// What answers alone say about how often the work ran.
namespace onceguard::verify {

enum class Meaning : std::uint8_t {
  // The work ran, or this is a replay that does not say so.
  success,
  marked_replay,
  refusal,
  // The service's own 500, as when a unique index stops the duplicate.
  server_error,
  // No answer, or one that may come from in front of the guard, such as a 401, a 429 or a 503.
  turned_away,
};

Meaning meaning_of(const Reply& reply);

inline bool is_doubtful(Meaning meaning) {
  return meaning == Meaning::server_error || meaning == Meaning::turned_away;
}

// Whether onceguard says that it ran the work for this very request.
bool says_executed(const Reply& reply);

// The "name=value" of the cookie that a `form` route gives a guest in place of running the work.
// Empty for any other answer.
std::string_view guest_cookie_in(const Reply& reply);

// Such as "409 in_flight" or "no answer (timed out)".
std::string describe(const Reply& reply);

enum class Likeness : std::uint8_t { same_run, other_run, unknown };

// Learns from the answers of two runs which parts of an answer name its run, such as an order's id.
class RunMarks {
 public:
  // The values of `new_values` are left out wherever an answer repeats them.
  void learn(const Reply& reply, std::span<const std::string> new_values);

  // For two successes under one key.
  Likeness compare(const Reply& a, const Reply& b) const;

 private:
  using Parts = std::map<std::string, std::string>;

  static Parts parts_of(const Reply& reply, std::span<const std::string> new_values = {});

  Parts first_;
  // Those parts of the second answer that differ from the first's.
  Parts telling_;
};

}  // namespace onceguard::verify
