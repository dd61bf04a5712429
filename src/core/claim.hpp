#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/task.hpp"
#include "core/record.hpp"

namespace onceguard::core {

enum class OnUnknown { hold, retry };

struct ClaimRequest {
  std::string id;
  // A live record with another fingerprint makes the verdict key_reused.
  std::optional<Digest> fingerprint;
  Duration lease = std::chrono::seconds{10};
  Duration window = std::chrono::hours{24};
  Duration hold_for = std::chrono::hours{24};
  // How long to wait for running work before the verdict is in_flight.
  Duration wait{};
  OnUnknown on_unknown = OnUnknown::hold;
  // Whether a `done` verdict must say how much of the window is left. It may cost a store call.
  bool wants_time_left = false;
  bool may_fall_back = false;
  // False where a remote owner renews the lease itself.
  bool keep_lease = true;
  // Called at most once, on a thread of the store, if a renewal finds that the record is no longer
  // this claim's.
  Task on_lease_lost;
};

// The right to run the work once. Pass it to Claims::finish when the work ends.
class Claim {
 public:
  Claim(std::string id, const Record& record) : id_(std::move(id)), record_(record) {}

  // Rebuilds a claim from its ticket(), in any process. Null if the text is no ticket.
  static std::shared_ptr<Claim> from_ticket(std::string id, std::string_view ticket);
  // Hex text that proves ownership; keep it as private as the owner.
  std::string ticket() const;

  const std::string& id() const { return id_; }
  // 1, and one more for each takeover.
  std::uint64_t attempt() const { return record_.attempt; }
  Duration lease() const { return record_.lease; }
  // Held in this process's memory only, because the store was down.
  bool local() const { return local_; }
  bool lease_lost() const { return lease_lost_; }
  // Until when nobody can have taken over, counted from the last write that the store confirmed.
  TimePoint safe_until() const { return safe_until_; }

 private:
  friend class Acquisition;
  friend class LeaseKeeper;
  friend class Renewal;
  friend class Settlement;

  static constexpr std::size_t not_kept = -1;

  // The running record as it was last seen in the store.
  Record stored_record() const;

  std::string id_;
  Record record_;
  std::optional<Record> taken_from_;
  bool local_ = false;
  Task on_lease_lost_;
  std::atomic<std::uint64_t> renewals_{0};
  std::atomic<bool> lease_lost_{false};
  std::atomic<bool> finished_{false};
  std::atomic<TimePoint> safe_until_{};
  // Guarded by the lease keeper's lock.
  std::size_t keeper_slot_ = not_kept;
};

using ClaimPtr = std::shared_ptr<Claim>;

enum class Verdict {
  granted,
  in_flight,
  done,
  // The work may have happened, and the key is held.
  unknown,
  key_reused,
  // Damaged, or written by a newer version. Held like unknown, and never taken over.
  unreadable,
  store_unavailable,
};

struct Decision {
  Verdict verdict = Verdict::store_unavailable;
  // Set if granted.
  ClaimPtr claim;
  // Set if done and the result was kept.
  std::optional<std::string> result;
  // What is left of the lease (in_flight), the hold (unknown) or the window (done, if asked for).
  Duration time_left{};
  // Decided from this process's memory, because the store was down.
  bool local = false;
  // The cause of store_unavailable.
  std::string error;
};

enum class Ending {
  // The work happened. The window starts.
  done,
  // The work ran and had no effect. The key is free.
  failed,
  // The work never began. The key is free, or unknown again if this claim was a takeover.
  not_started,
  // The work may have happened. The key is held.
  unknown,
};

enum class Written {
  yes,
  // The record belongs to another attempt, or already has another ending. Nothing changed.
  not_owner,
  // The store failed. An ending is tried again in the background.
  not_yet,
};

}  // namespace onceguard::core
