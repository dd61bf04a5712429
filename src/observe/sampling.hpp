#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "http/message.hpp"
#include "observe/hash.hpp"

// Comparing requests costs far more than counting them, so under heavy traffic only some are
// compared. They are chosen by their sender, so that a request and its repeat go together.
namespace onceguard::observe {

// In units of one small request.
using Cost = std::uint64_t;

inline constexpr Cost most_cost_per_second = 1000;

inline Cost cost_of(std::uint64_t body_size) {
  return 1 + body_size / 512;
}

// The same for a request and its repeats.
Hash ticket_of(const http::RequestView& request, Hash secret);

// One endpoint's part of the work.
class Ration {
 public:
  // Whether to compare this request.
  bool admits(Hash ticket, Cost cost);
  // For a body whose size was not known beforehand.
  void charge(Cost cost) {
    offered_ += static_cast<Cost>(static_cast<double>(cost) / fraction_);
    chosen_ += cost;
  }

  // Call it once a second. Quiet endpoints get all that they ask for, and the busy ones share the
  // rest alike.
  static void share_out(std::span<Ration*> rations);

 private:
  double fraction_ = 1;
  Cost share_ = most_cost_per_second;
  // These two count from the start of this second.
  Cost offered_ = 0;
  Cost chosen_ = 0;
};

}  // namespace onceguard::observe
