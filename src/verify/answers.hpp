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
  // No answer, a server's error, or a refusal that is not for being a duplicate.
  doubt,
};

Meaning meaning_of(const Reply& reply);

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
  std::vector<std::string> telling_;
};

}  // namespace onceguard::verify
