#pragma once

#include <mutex>
#include <vector>

#include "core/claim.hpp"

namespace onceguard::core {

// Knows which running claims are due for renewal, without a timer for each. Thread-safe.
class LeaseKeeper {
 public:
  void add(const ClaimPtr& claim, TimePoint due);
  // These two do nothing for a claim that is not kept.
  void remove(Claim& claim);
  void reschedule(Claim& claim, TimePoint due);

  // A claim is not due again until it is rescheduled.
  std::vector<ClaimPtr> take_due(TimePoint now);

  std::size_t size() const;

 private:
  struct Entry {
    TimePoint due;
    ClaimPtr claim;
  };

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace onceguard::core
