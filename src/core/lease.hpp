#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>

#include "core/keyring.hpp"
#include "core/transitions.hpp"

namespace onceguard::core {

// Two renewals in a row can fail before the lease runs out.
constexpr Duration renewal_interval(Duration lease) {
  return lease / 3;
}

// What a Claim shares with the renewals and the ending that are written for it, perhaps on other
// threads. Only the atomic members and the slot change once the claim is granted.
struct Lease {
  static constexpr std::size_t not_kept = -1;

  Lease(std::string_view record_id, const Record& running)
      : id(record_id), grant{running}, sequence(running.sequence) {}

  std::string id;
  Grant grant;
  KeyringPtr keyring;
  // The record is in this process's memory only, because the store was down.
  bool is_local = false;

  // The record's sequence number, as the store last confirmed it.
  std::atomic<std::uint64_t> sequence;
  // No other attempt can take over before this time.
  std::atomic<TimePoint> safe_until{};
  std::atomic<bool> is_lost{false};
  std::atomic<bool> has_ended{false};
  // The claim ended as unknown.
  std::atomic<bool> is_held{false};
  std::atomic<bool> is_dropped{false};
  // Guarded by the lease keeper's lock.
  std::size_t keeper_slot = not_kept;

  // What the key most likely holds. Assuming this saves a read. If it is wrong, the swap fails and
  // returns the real value.
  Snapshot expected() const {
    Snapshot snapshot = snapshot_of(grant.record);
    snapshot.record.sequence = sequence.load(std::memory_order_relaxed);
    return snapshot;
  }
};

using LeasePtr = std::shared_ptr<Lease>;

}  // namespace onceguard::core
