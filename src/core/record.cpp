#include "core/record.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>

#include "base/assert.hpp"
#include "base/fields.hpp"
#include "core/labels.hpp"
#include "core/store.hpp"

namespace onceguard::core {
namespace {

constexpr unsigned has_fingerprint = 1;
constexpr unsigned has_result = 2;
constexpr unsigned flag_needs_tombstone = 4;
constexpr unsigned flag_owner_said_no_effect = 8;
constexpr unsigned is_erased = 16;
constexpr unsigned has_ask_scope = 32;
constexpr unsigned has_labels = 64;
constexpr unsigned has_encrypted_result = 128;

// Version 1, which is only read, lacks these flags.
constexpr unsigned version_2_flags = has_ask_scope | has_labels | has_encrypted_result;

constexpr unsigned has_sender = 1 << 8;
constexpr unsigned is_vouched = 2 << 8;
constexpr unsigned has_verbatim = 4 << 8;

// An alias has its ids in place of labels.
constexpr std::size_t longest_head =
    4 + 5 * sizeof(Digest) + 7 * longest_varint + longest_encoded_labels + 8;
static_assert(longest_head <= ScanRequest::head_size);

using Checksum = std::array<char, 4>;

Checksum checksum_of(std::string_view bytes) {
  const XXH64_hash_t hash = XXH3_64bits(bytes.data(), bytes.size());
  return {static_cast<char>(hash), static_cast<char>(hash >> 8), static_cast<char>(hash >> 16),
          static_cast<char>(hash >> 24)};
}

// Builds a head on the stack, which is cheaper than growing a string a byte at a time.
class Writer {
 public:
  template <class Array>
  void fixed(const Array& field) {
    end_ = std::copy(field.begin(), field.end(), end_);
  }
  void number(std::uint64_t value) { end_ = write_varint(end_, value); }

  std::string_view bytes() const { return {head_.data(), end_}; }

 private:
  std::array<char, longest_head> head_;
  char* end_ = head_.data();
};

Duration read_duration(FieldReader& reader) {
  const Duration value = reader.time();
  FieldReader::require(value <= 2 * longest_duration);
  return value;
}

struct Head {
  Record record;
  Checksum result_checksum{};
  std::string_view rest;
};

std::optional<Head> read_head(std::string_view bytes) try {
  // Most values that are no record end here, without the cost of an exception.
  if (bytes.empty() || bytes[0] < 1 || bytes[0] > 3) return std::nullopt;
  FieldReader reader{bytes};
  const auto [version, state, flag_byte] = reader.fixed<std::array<char, 3>>();
  unsigned flags = static_cast<unsigned char>(flag_byte) & (version == 1 ? ~version_2_flags : ~0U);
  if (state < static_cast<char>(State::running) ||
      state > static_cast<char>(version == 3 ? State::alias : State::tombstone)) {
    return std::nullopt;
  }
  if (version == 3)
    flags |= unsigned{static_cast<unsigned char>(reader.fixed<std::array<char, 1>>()[0])} << 8;
  Head head;
  Record& record = head.record;
  record.state = static_cast<State>(state);
  record.needs_tombstone = (flags & flag_needs_tombstone) != 0;
  record.owner_said_no_effect = (flags & flag_owner_said_no_effect) != 0;
  record.erased = (flags & is_erased) != 0;
  record.owner = reader.fixed<Digest>();
  if ((flags & has_fingerprint) != 0) record.fingerprint = reader.fixed<Digest>();
  record.attempt = reader.number();
  record.sequence = reader.number();
  record.lease = read_duration(reader);
  record.window = read_duration(reader);
  record.hold_for = read_duration(reader);
  if ((flags & has_ask_scope) != 0) record.ask_scope = reader.fixed<Digest>();
  if ((flags & has_labels) != 0) record.labels = reader.text();
  if ((flags & has_sender) != 0) {
    Sender& sender = record.sender.emplace(Sender{reader.fixed<Digest>()});
    sender.is_vouched = (flags & is_vouched) != 0;
    if ((flags & has_verbatim) != 0) sender.verbatim = reader.fixed<Digest>();
  }
  if (record.state == State::alias) record.leads_to = reader.text();
  if ((flags & has_result) != 0) {
    record.result_is_encrypted = (flags & has_encrypted_result) != 0;
    record.result_size = reader.number();
    head.result_checksum = reader.fixed<Checksum>();
  }
  const Checksum expected = checksum_of(bytes.substr(0, bytes.size() - reader.rest().size()));
  if (reader.fixed<Checksum>() != expected ||
      record.labels.size() + record.leads_to.size() > longest_encoded_labels) {
    return std::nullopt;
  }
  head.rest = reader.rest();
  return head;
} catch (const std::invalid_argument&) {
  return std::nullopt;
}

unsigned flags_of(const std::optional<Sender>& sender) {
  if (!sender) return 0;
  return has_sender | (sender->is_vouched ? is_vouched : 0) | (sender->verbatim ? has_verbatim : 0);
}

}  // namespace

std::string_view name_of(State state) {
  constexpr std::array<std::string_view, 5> names{"running", "done", "unknown", "tombstone",
                                                  "alias"};
  return names.at(static_cast<std::size_t>(state) - 1);
}

Duration Record::ttl() const {
  switch (state) {
    case State::running:
      return lease + hold_for;
    case State::done:
    case State::alias:
      return window;
    case State::unknown:
      return hold_for;
    case State::tombstone:
      break;
  }
  return tombstone_life;
}

State Record::state_with(Duration time_left) const {
  return state == State::running && time_left <= hold_for ? State::unknown : state;
}

std::string encode(const Record& record, std::optional<std::string_view> result) {
  const unsigned flags = (record.fingerprint ? has_fingerprint : 0) | (result ? has_result : 0) |
                         (record.needs_tombstone ? flag_needs_tombstone : 0) |
                         (record.owner_said_no_effect ? flag_owner_said_no_effect : 0) |
                         (record.erased ? is_erased : 0) | (record.ask_scope ? has_ask_scope : 0) |
                         (record.labels.empty() ? 0 : has_labels) |
                         (result && record.result_is_encrypted ? has_encrypted_result : 0) |
                         flags_of(record.sender);
  const bool is_alias = record.state == State::alias;
  const char version = record.sender || is_alias ? 3 : 2;
  ONCEGUARD_ASSERT(record.labels.size() + record.leads_to.size() <= longest_encoded_labels);
  Writer head;
  head.fixed(std::array{version, static_cast<char>(record.state), static_cast<char>(flags)});
  if (version == 3) head.fixed(std::array{static_cast<char>(flags >> 8)});
  head.fixed(record.owner);
  if (record.fingerprint) head.fixed(*record.fingerprint);
  head.number(record.attempt);
  head.number(record.sequence);
  for (const Duration duration : {record.lease, record.window, record.hold_for}) {
    head.number(duration.count());
  }
  if (record.ask_scope) head.fixed(*record.ask_scope);
  if (!record.labels.empty()) {
    head.number(record.labels.size());
    head.fixed(record.labels);
  }
  if (record.sender) {
    head.fixed(record.sender->seal);
    if (record.sender->verbatim) head.fixed(*record.sender->verbatim);
  }
  if (is_alias) {
    head.number(record.leads_to.size());
    head.fixed(record.leads_to);
  }
  if (result) {
    head.number(result->size());
    head.fixed(checksum_of(*result));
  }
  head.fixed(checksum_of(head.bytes()));

  std::string out;
  out.reserve(head.bytes().size() + result.value_or("").size());
  out += head.bytes();
  if (result) out += *result;
  return out;
}

std::optional<Record> decode_head(std::string_view bytes) {
  const auto head = read_head(bytes);
  if (!head) return std::nullopt;
  return head->record;
}

std::optional<DecodedRecord> decode(std::string_view bytes) {
  const auto head = read_head(bytes);
  if (!head || head->rest.size() != head->record.result_size.value_or(0)) return std::nullopt;
  if (!head->record.result_size) return DecodedRecord{head->record, std::nullopt};
  if (checksum_of(head->rest) != head->result_checksum) return std::nullopt;
  return DecodedRecord{head->record, head->rest};
}

}  // namespace onceguard::core
