#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/crypto.hpp"
#include "base/time.hpp"

// What a claim leaves in a store. docs/internals/record-format.md gives the bytes.
namespace onceguard::core {

enum class State : std::uint8_t {
  running = 1,
  done = 2,
  unknown = 3,
  // The key is free, and any new claim may replace this record. Its job is to stop an old claim
  // that is still on its way to the store: that claim expects another value, or none, and so fails.
  tombstone = 4,
  // Written under the id that a former config or group gives some work. It lists the ids under
  // which that work is recorded now. The key is taken while any of those is.
  alias = 5,
};

// It outlasts the time for which a kernel keeps sending the data of a closed connection.
inline constexpr Duration tombstone_life = std::chrono::minutes{15};

std::string_view name_of(State state);

// Who sent the request that made a record. It decides who may have the stored answer.
struct Sender {
  // See seal_of().
  Digest seal{};
  // Its caller was verified or named by a trusted proxy, or the route tells no callers apart.
  bool is_vouched = false;
  // A hash of the request's exact bytes. Set if the fingerprint leaves some of them out.
  std::optional<Digest> verbatim;

  bool operator==(const Sender&) const = default;
};

struct Record {
  State state = State::running;
  // Tells this attempt from every other.
  Digest owner{};
  std::optional<Digest> fingerprint;
  std::uint64_t attempt = 1;
  // One more than in the record that this one replaced. It is the only field that a renewal
  // changes, which makes the swap of a takeover fail if the owner renewed first.
  std::uint64_t sequence = 0;
  Duration lease{};
  Duration window{};
  Duration hold_for{};
  // The claim replaced a tombstone or a record in doubt, so freeing the key must leave a tombstone.
  bool needs_tombstone = false;
  // The size of the result that follows the head, if one was kept.
  std::optional<std::uint64_t> result_size;
  // Set in a tombstone whose owner said that the work had no effect. That cannot be taken back.
  bool owner_said_no_effect = false;
  // An operator removed the result and the labels.
  bool erased = false;

  // Set if the work writes its attempt id, so that its service can be asked what happened. It says
  // which service that is.
  std::optional<Digest> ask_scope;
  // As encode_labels() gives them.
  std::string labels;
  bool result_is_encrypted = false;

  // Either of these makes the record version 3.

  std::optional<Sender> sender;
  // In an alias: the record ids that it leads to, each followed by a space.
  std::string leads_to;

  bool operator==(const Record&) const = default;

  // How long the store keeps the record from the moment it is written.
  Duration ttl() const;
  // The state, given how long the store will still keep the record. A running record is written to
  // last lease + hold_for. So if no more than hold_for is left, its lease has run out and it is
  // unknown.
  State state_with(Duration time_left) const;
};

// A missing fingerprint matches any other.
inline bool fingerprints_fit(const std::optional<Digest>& a, const std::optional<Digest>& b) {
  return !a || !b || a == b;
}

// The size of `result` replaces record.result_size.
std::string encode(const Record& record, std::optional<std::string_view> result = std::nullopt);

// Reads only the head. Empty if that is damaged or its version is not known.
std::optional<Record> decode_head(std::string_view bytes);

struct DecodedRecord {
  Record record;
  std::optional<std::string_view> result;  // points into the bytes
};

// Empty if any byte is damaged or the version is not known.
std::optional<DecodedRecord> decode(std::string_view bytes);

}  // namespace onceguard::core
