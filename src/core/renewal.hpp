#pragma once

#include <memory>

#include "core/claims.hpp"

namespace onceguard::core {

// Two renewals in a row can fail before the lease runs out.
constexpr Duration renewal_interval(Duration lease) {
  return lease / 3;
}

// One renewal of a lease. It never brings back a record that is gone, so an operator's release
// holds.
class Renewal : public std::enable_shared_from_this<Renewal> {
 public:
  Renewal(Claims& claims, ClaimPtr claim, Claims::WrittenCallback callback)
      : claims_(claims), claim_(std::move(claim)), callback_(std::move(callback)) {}

  void start();

 private:
  void on_reply(const Reply& reply);
  void on_lost();
  void answer(Written written) const;

  Claims& claims_;
  ClaimPtr claim_;
  Claims::WrittenCallback callback_;
  std::uint64_t renewals_ = 0;
  TimePoint sent_at_;
};

}  // namespace onceguard::core
