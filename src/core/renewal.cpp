#include "core/renewal.hpp"

#include "base/log.hpp"

namespace onceguard::core {

void Renewal::start() {
  Record record = claim_->stored_record();
  std::string expected = encode(record);
  renewals_ = ++record.renewals;
  sent_at_ = claims_.scheduler_.now();
  claims_.store_.submit({.kind = Command::Kind::swap,
                         .key = claim_->id_,
                         .expected = std::move(expected),
                         .value = encode(record),
                         .ttl = record.ttl(),
                         .may_fall_back = claim_->local_},
                        [self = shared_from_this()](const Reply& reply) { self->on_reply(reply); });
}

void Renewal::on_reply(const Reply& reply) {
  if (reply.failed()) {
    claims_.lease_keeper_.reschedule(*claim_, claims_.scheduler_.now() + RetryQueue::delay);
    return answer(Written::not_yet);
  }
  if (reply.status == Reply::Status::applied) {
    claim_->renewals_ = renewals_;
    claim_->safe_until_ = sent_at_ + claim_->lease();
    claims_.lease_keeper_.reschedule(*claim_, sent_at_ + renewal_interval(claim_->lease()));
    return answer(Written::yes);
  }
  const auto found = decode(reply.value);
  if (!found || found->record.owner != claim_->record_.owner ||
      found->record.state != State::running ||
      // The same count in other bytes: not the record that this claim was given.
      found->record.renewals + 1 == renewals_) {
    return on_lost();
  }
  // An earlier renewal got through though its reply did not.
  claim_->renewals_ = found->record.renewals;
  start();
}

void Renewal::on_lost() {
  if (!claim_->finished_ && !claim_->lease_lost_.exchange(true)) {
    ++claims_.leases_lost_;
    static log::Throttle throttle;
    if (throttle.allows()) log::warn("lease lost while the work runs", {{"record", claim_->id_}});
    if (claim_->on_lease_lost_) claim_->on_lease_lost_();
  }
  answer(Written::not_owner);
}

void Renewal::answer(Written written) const {
  if (callback_) callback_(written);
}

}  // namespace onceguard::core
