#include "core/claim.hpp"

#include "base/text.hpp"
#include "core/owner.hpp"

namespace onceguard::core {
namespace {

constexpr char ticket_separator = '.';

std::optional<Record> record_in(std::string_view hex) {
  return decode_head(from_hex(hex).value_or(""));
}

}  // namespace

void ClaimRequest::add_former_group(const KeySpace& space, std::string_view caller_part,
                                    std::string_view key) {
  former.push_back({space.record_id(caller_part, key), fingerprint});
  if (ask_scope) former.back().ask_scope = space.ask_scope(KeySpace::Asked::owner_of_group);
}

// Scopes are stored, so this never changes.
void ClaimRequest::narrow_scopes_to_callback() {
  const auto narrow = [](std::optional<Digest>& scope) {
    if (scope) scope = Hasher{}.add(bytes_of(*scope)).add("callback").finish();
  };
  narrow(ask_scope);
  for (FormerId& one : former) narrow(one.ask_scope);
}

Claim& Claim::operator=(Claim&& other) noexcept {
  Claim replaced{std::move(other)};
  lease_.swap(replaced.lease_);
  return *this;
}

Claim::~Claim() {
  if (lease_) lease_->is_dropped.store(true, std::memory_order_release);
}

Claim Claim::from_ticket(std::string_view id, std::string_view ticket, KeyringPtr keyring) {
  const auto record = record_in(take_until(ticket, ticket_separator));
  const auto taken_from = record_in(ticket);
  if (!record || record->state != State::running || (!ticket.empty() && !taken_from)) return {};
  auto lease = std::make_shared<Lease>(id, *record);
  lease->grant.taken_from = taken_from;
  lease->grant.is_remote = true;
  lease->keyring = std::move(keyring);
  return Claim{std::move(lease)};
}

std::string Claim::ticket() const {
  const Grant& grant = lease_->grant;
  std::string ticket = to_hex(encode(grant.record));
  if (grant.taken_from) append_hex(ticket += ticket_separator, encode(*grant.taken_from));
  return ticket;
}

std::string Claim::attempt_id() const {
  return attempt_id_of(id(), lease_->grant.record.owner);
}

std::optional<Question> question_about(const std::string& id, const Snapshot& snapshot,
                                       const std::optional<Digest>& ask_scope,
                                       const Keyring* keyring) {
  const Record& record = snapshot.record;
  if (!snapshot.is_in_doubt() || !ask_scope || record.ask_scope != ask_scope) return std::nullopt;
  // The service may need a label to find the attempt, so do not ask without the labels.
  auto labels = decode_labels(record.labels, id, keyring);
  if (!labels) return std::nullopt;
  return Question{id, attempt_id_of(id, record.owner), std::move(*labels)};
}

}  // namespace onceguard::core
