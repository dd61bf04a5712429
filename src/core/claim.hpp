#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/labels.hpp"
#include "core/lease.hpp"
#include "core/record_id.hpp"

namespace onceguard::core {

// The id and fingerprint that a former config or group gives the same work.
struct FormerId {
  // It may be the claim's own id, with another fingerprint.
  std::string id;
  std::optional<Digest> fingerprint;
  // Set if this claim's service may also be asked about attempts with that scope.
  std::optional<Digest> ask_scope;
  // False if claimants of this id write an alias under our id, so that we need not write one under
  // theirs.
  bool needs_alias = true;
};

struct ClaimRequest {
  std::string id;
  // A live record with another fingerprint makes the verdict key_reused.
  std::optional<Digest> fingerprint;
  Terms terms;
  OnUnknown on_unknown = OnUnknown::hold;
  // Whether a `done` verdict must say how much of the window is left. It may cost a store call.
  bool wants_time_left = false;
  bool may_fall_back = false;
  // False where a remote owner renews the lease itself.
  bool keep_lease = true;
  // See Record::ask_scope.
  std::optional<Digest> ask_scope;
  // Hashed into the owner, so that a caller's records can be found for erasure.
  std::optional<Digest> caller;
  // A remote client may choose the owner, so that it can withdraw the claim if the answer is lost.
  std::optional<Digest> owner;
  Labels labels;
  KeyringPtr keyring;
  // See Command::needs_durability.
  bool needs_durability = false;
  // Here `seal` holds the sender's digest. It is sealed when the record is made.
  std::optional<Sender> sender;
  // A record under any of these stops the claim as well.
  std::vector<FormerId> former;
  // See steps.hpp.
  bool is_step = false;

  // Adds the id that a former guard or consumer group gives this key. Set the fingerprint and the
  // ask scope first.
  void add_former_group(const KeySpace& space, std::string_view caller_part, std::string_view key);
  // An attempt under a callback writes no row, so an attempt table would wrongly say that it had no
  // effect. Call this after the former groups are added.
  void narrow_scopes_to_callback();
};

// The right to run the work once, or empty. Pass it to Claims::finish when the work ends. One that
// is destroyed before that is ended as unknown when its next renewal is due.
class Claim {
 public:
  Claim() = default;
  explicit Claim(LeasePtr lease) : lease_(std::move(lease)) {}
  Claim(Claim&& other) noexcept = default;
  Claim& operator=(Claim&& other) noexcept;
  ~Claim();

  // Rebuilds a claim from its ticket(), in any process. Empty if the text is no ticket.
  static Claim from_ticket(std::string_view id, std::string_view ticket,
                           KeyringPtr keyring = nullptr);
  // Hex text that proves ownership; keep it as private as the owner.
  std::string ticket() const;

  explicit operator bool() const { return lease_ != nullptr; }

  const std::string& id() const { return lease_->id; }
  // Starts at 1, and grows by one with each takeover.
  std::uint64_t attempt() const { return lease_->grant.record.attempt; }
  std::string attempt_id() const;
  bool lease_lost() const { return lease_->is_lost; }
  // No other attempt can take over before this time. It is counted from the last write that the
  // store confirmed.
  TimePoint safe_until() const { return lease_->safe_until; }

  const LeasePtr& lease() const { return lease_; }

 private:
  LeasePtr lease_;
};

struct Question {
  std::string id;
  std::string attempt_id;
  Labels labels;
};

// Empty unless the record is in doubt and its work wrote its attempt id for this scope's service.
// Any other service has never heard of the attempt, and would wrongly say that it had no effect.
std::optional<Question> question_about(const std::string& id, const Snapshot& snapshot,
                                       const std::optional<Digest>& ask_scope,
                                       const Keyring* keyring);

struct Decision {
  Verdict verdict = Verdict::store_unavailable;
  Claim claim;
  // The id of the record that stopped the claim, if that is not the claim's own.
  std::string found_at;
  // The index in ClaimRequest::former of the id that matched that record.
  std::optional<std::size_t> former;
  // Set if done. `result_storage` keeps it alive.
  const Record* record = nullptr;
  // Set if done, and the result was kept and can be read. Duplicates share one copy of it, which
  // `result_storage` keeps alive.
  std::optional<std::string_view> result;
  std::shared_ptr<const void> result_storage;
  // Done, with a result that no key of the keyring decrypts.
  bool result_is_undecryptable = false;
  // Set if unknown, and the service can be asked.
  std::optional<Question> question;
  // What is left of the lease (in_flight), the hold (unknown) or the window (done, if asked for).
  Duration time_left{};
  // Decided from this process's memory, because the store was down.
  bool local = false;
  // The cause of store_unavailable.
  std::string error;
};

}  // namespace onceguard::core
