#include "core/claim.hpp"

namespace onceguard::core {

std::shared_ptr<Claim> Claim::from_ticket(std::string id, std::string_view ticket) {
  const auto bytes = from_hex(ticket);
  const auto decoded = bytes ? decode(*bytes) : std::nullopt;
  if (!decoded || decoded->record.state != State::running) return nullptr;
  auto claim = std::make_shared<Claim>(std::move(id), decoded->record);
  claim->renewals_ = decoded->record.renewals;
  return claim;
}

std::string Claim::ticket() const {
  return to_hex(encode(record_));
}

Record Claim::stored_record() const {
  Record record = record_;
  record.renewals = renewals_.load(std::memory_order_relaxed);
  return record;
}

}  // namespace onceguard::core
