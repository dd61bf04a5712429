#include <utility>

#include "base/log.hpp"
#include "core/operations.hpp"
#include "core/swap.hpp"

namespace onceguard::core {
namespace {

class Renewal : public std::enable_shared_from_this<Renewal> {
 public:
  Renewal(OperationContext& context, LeasePtr lease, WrittenCallback callback)
      : context_(context), lease_(std::move(lease)), callback_(std::move(callback)) {}

  void start() {
    const Snapshot expected = lease_->expected();
    act_on(expected, encode(expected.record));
  }

 private:
  void act_on(const Snapshot& seen, std::string bytes) {
    Transition<Written> next = transitions::renew(seen, lease_->grant.record.owner);
    Write* write = std::get_if<Write>(&next);
    if (write == nullptr || !write->record) return on_lost();
    sequence_ = write->record->sequence;
    sent_at_ = context_.scheduler.now();
    Command swap = swap_command(lease_->id, std::move(bytes), std::move(*write));
    swap.may_fall_back = lease_->is_local;
    context_.store.submit(std::move(swap), std::bind_front(&Renewal::on_reply, shared_from_this()));
  }

  void on_reply(const Reply& reply) {
    if (reply.failed()) {
      context_.lease_keeper.reschedule(*lease_, context_.scheduler.now() + RetryQueue::delay);
      return answer(Written::not_yet);
    }
    // The record has changed. Either the lease is lost, or an earlier renewal was written and its
    // reply was lost.
    if (reply.status == Reply::Status::found)
      return act_on(read_snapshot(reply.value), reply.value);

    const Duration lease = lease_->grant.record.lease;
    lease_->sequence = sequence_;
    lease_->safe_until = sent_at_ + lease;
    context_.lease_keeper.reschedule(*lease_, sent_at_ + renewal_interval(lease));
    answer(Written::yes);
  }

  void on_lost() {
    if (!lease_->has_ended && !lease_->is_lost.exchange(true)) {
      ++context_.leases_lost;
      static log::Throttle throttle;
      throttle.warn("lease lost while the work runs", {{"record", lease_->id}});
    }
    // A lost lease is not renewed again. It stays scheduled so that tick() notices when its Claim
    // is dropped.
    context_.lease_keeper.reschedule(*lease_, context_.scheduler.now() + RetryQueue::delay);
    answer(Written::not_owner);
  }

  void answer(Written written) const {
    if (callback_) callback_(written);
  }

  OperationContext& context_;
  LeasePtr lease_;
  WrittenCallback callback_;
  std::uint64_t sequence_ = 0;
  TimePoint sent_at_;
};

}  // namespace

void renew(OperationContext& context, LeasePtr lease, WrittenCallback callback) {
  std::make_shared<Renewal>(context, std::move(lease), std::move(callback))->start();
}

}  // namespace onceguard::core
