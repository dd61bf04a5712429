#include "core/settlement.hpp"

#include <utility>

#include "base/log.hpp"

namespace onceguard::core {

void Settlement::record(Claims& claims, const ClaimPtr& claim, Ending ending,
                        std::optional<std::string_view> result, Claims::WrittenCallback callback) {
  const auto settlement = std::make_shared<Settlement>(claims, claim, ending, false);
  settlement->callback_ = std::move(callback);
  settlement->begin(ending == Ending::done ? result : std::nullopt);
}

void Settlement::release_lost(Claims& claims, const ClaimPtr& claim) {
  std::make_shared<Settlement>(claims, claim, Ending::not_started, true)->begin(std::nullopt);
}

Settlement::Settlement(Claims& claims, ClaimPtr claim, Ending ending, bool lost)
    : claims_(claims), claim_(std::move(claim)), ending_(ending), lost_(lost) {}

bool Settlement::frees_the_key() const {
  return ending_ == Ending::failed || (ending_ == Ending::not_started && !claim_->taken_from_);
}

// An owner whose record vanished still says that its work happened, or may have.
bool Settlement::writes_on_a_free_key() const {
  return ending_ == Ending::done || ending_ == Ending::unknown || (lost_ && frees_the_key());
}

std::optional<Record> Settlement::final_record() const {
  Record record = claim_->record_;
  if (frees_the_key()) {
    if (!lost_ && !record.fenced) return std::nullopt;
    record.state = State::fence;
    return record;
  }
  // A takeover that never began hands the record back, so that its first owner can still end it.
  if (ending_ == Ending::not_started) record = *claim_->taken_from_;
  record.state = ending_ == Ending::done ? State::done : State::unknown;
  return record;
}

void Settlement::begin(std::optional<std::string_view> result) {
  ++claims_.open_settlements_;
  claim_->finished_.store(true, std::memory_order_release);
  claims_.lease_keeper_.remove(*claim_);
  if (const auto record = final_record()) {
    value_ = encode(*record, result);
    ttl_ = record->ttl();
  }
  write_over(encode(claim_->stored_record()));
}

void Settlement::write_over(std::string expected) {
  claims_.store_.submit(
      {.kind = Command::Kind::swap,
       .key = claim_->id_,
       .expected = std::move(expected),
       .or_absent = writes_on_a_free_key(),
       .value = value_,
       .ttl = ttl_,
       .may_fall_back = claim_->local_},
      [self = shared_from_this()](Reply reply) { self->on_reply(std::move(reply)); });
}

void Settlement::on_reply(Reply reply) {
  if (reply.status == Reply::Status::applied) return conclude(Written::yes);
  if (reply.status == Reply::Status::found) return on_found(std::move(reply.value));
  static log::Throttle throttle;
  if (!give_up_at_ && throttle.allows()) {
    log::warn("cannot write how the work ended; trying again",
              {{"record", claim_->id_}, {"cause", reply.error}});
  }
  retry_later();
}

void Settlement::on_found(std::string value) {
  if (value.empty()) return conclude(Written::yes);
  const auto decoded = decode(value);
  if (!decoded) return conclude(Written::not_owner);
  const Record& found = decoded->record;
  const bool is_mine = found.owner == claim_->record_.owner;

  if (found.state == State::fence) {
    if (!writes_on_a_free_key() || (is_mine && frees_the_key())) return conclude(Written::yes);
    return write_over(std::move(value));
  }
  if (!is_mine) {
    // Should that attempt fail, the key would be open to the lost claim again.
    if (lost_ && frees_the_key() && found.state == State::running) return retry_later();
    return conclude(Written::not_owner);
  }
  if (found.state == State::done) {
    return conclude(ending_ == Ending::done ? Written::yes : Written::not_owner);
  }
  if (found.state == State::unknown && ending_ == Ending::unknown) return conclude(Written::yes);
  write_over(std::move(value));
}

void Settlement::retry_later() {
  const TimePoint now = claims_.scheduler_.now();
  // By then neither the running record nor this one would be left.
  if (!give_up_at_) give_up_at_ = now + claim_->record_.ttl() + ttl_;
  answer(Written::not_yet);

  const Task retry = [self = shared_from_this()] {
    self->write_over(encode(self->claim_->stored_record()));
  };
  if (now < *give_up_at_) {
    if (claims_.retry_queue_.push(retry, value_.size(), now)) return;
    // That the work is done matters more than its result.
    if (ending_ == Ending::done) value_ = encode(*final_record());
    if (claims_.retry_queue_.push(retry, 0, now)) return;
  }
  ++claims_.endings_dropped_;
  static log::Throttle throttle;
  if (throttle.allows()) {
    log::error("gave up writing how the work ended; its record may stay unknown",
               {{"record", claim_->id_}});
  }
  --claims_.open_settlements_;
}

void Settlement::conclude(Written written) {
  static log::Throttle throttle;
  if (written == Written::not_owner && ending_ == Ending::done && throttle.allows()) {
    log::warn("work ended after another attempt took its key; it may have run twice",
              {{"record", claim_->id_}});
  }
  claims_.waiting_room_.wake(claim_->id_);
  --claims_.open_settlements_;
  answer(written);
}

void Settlement::answer(Written written) {
  if (callback_) std::exchange(callback_, nullptr)(written);
}

}  // namespace onceguard::core
