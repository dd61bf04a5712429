#include <utility>

#include "base/log.hpp"
#include "core/operations.hpp"
#include "core/swap.hpp"

namespace onceguard::core {
namespace {

// Writes a claim's ending, or withdraws a lost claim, and goes on trying while the store fails.
class Settlement : public std::enable_shared_from_this<Settlement> {
 public:
  // Without an ending, it withdraws.
  Settlement(OperationContext& context, LeasePtr lease, std::optional<Ending> ending,
             WrittenCallback callback)
      : context_(context),
        lease_(std::move(lease)),
        ending_(ending),
        callback_(std::move(callback)) {}

  void start(std::optional<std::string_view> result) {
    ++context_.open_settlements;
    if (!ending_) began_at_ = context_.scheduler.now();
    if (ending_ == Ending::unknown) lease_->is_held = true;
    lease_->has_ended.store(true, std::memory_order_release);
    context_.lease_keeper.remove(*lease_);
    if (result) result_ = prepare_result(*result, lease_->id, lease_->keyring.get());
    attempt();
  }

 private:
  void attempt() {
    const Snapshot expected = lease_->expected();
    act_on(expected, encode(expected.record));
  }

  void act_on(const Snapshot& seen, std::string bytes) {
    Transition<Written> next = ending_ ? transitions::end(seen, lease_->grant, *ending_)
                                       : transitions::withdraw(seen, lease_->grant);
    if (const Written* written = std::get_if<Written>(&next)) {
      if (*written != Written::not_yet) return conclude(*written);
      // After tombstone_life, the lost claim can no longer arrive, so stop trying.
      return context_.scheduler.now() < began_at_ + tombstone_life ? retry_later()
                                                                   : conclude(Written::not_owner);
    }
    Command swap =
        swap_command(lease_->id, std::move(bytes), std::get<Write>(std::move(next)), result_);
    swap.may_fall_back = lease_->is_local;
    longest_ttl_ = std::max(longest_ttl_, swap.ttl);
    context_.store.submit(std::move(swap),
                          std::bind_front(&Settlement::on_reply, shared_from_this()));
  }

  void on_reply(const Reply& reply) {
    if (reply.status == Reply::Status::applied) return conclude(Written::yes);
    if (reply.status == Reply::Status::found)
      return act_on(read_snapshot(reply.value), reply.value);
    if (reply.full && result_) {
      static log::Throttle throttle;
      throttle.warn("the store is full; recording the work as done without its result",
                    {{"record", lease_->id}});
      result_.reset();
      return attempt();
    }
    static log::Throttle throttle;
    if (!give_up_at_)
      throttle.warn("cannot write how the work ended; trying again",
                    {{"record", lease_->id}, {"cause", reply.error}});
    retry_later();
  }

  void retry_later() {
    const TimePoint now = context_.scheduler.now();
    // Stop trying once both the running record and this ending would have expired.
    if (!give_up_at_) give_up_at_ = now + lease_->grant.record.ttl() + longest_ttl_;
    const bool has_time = now < *give_up_at_;
    answer(Written::not_yet);

    if (has_time) {
      const Task retry = std::bind_front(&Settlement::attempt, shared_from_this());
      if (context_.retry_queue.push(retry, result_ ? result_->bytes.size() : 0, now)) return;
      // Drop the result to make room. Recording that the work is done matters more.
      result_.reset();
      if (context_.retry_queue.push(retry, 0, now)) return;
    }
    ++context_.endings_dropped;
    static log::Throttle throttle;
    if (throttle.allows()) {
      log::error("gave up writing how the work ended; its record may stay unknown",
                 {{"record", lease_->id}});
    }
    --context_.open_settlements;
  }

  void conclude(Written written) {
    static log::Throttle throttle;
    if (written == Written::not_owner && ending_ == Ending::done)
      throttle.warn("work ended after another attempt took its key; it may have run twice",
                    {{"record", lease_->id}});
    context_.waiting_room.wake(lease_->id);
    --context_.open_settlements;
    answer(written);
  }

  // Only the first result is reported to the owner. Later tries are silent.
  void answer(Written written) {
    if (callback_) std::exchange(callback_, nullptr)(written);
  }

  OperationContext& context_;
  LeasePtr lease_;
  std::optional<Ending> ending_;
  WrittenCallback callback_;
  std::optional<StoredResult> result_;
  Duration longest_ttl_{};
  // When the withdrawal began.
  TimePoint began_at_;
  std::optional<TimePoint> give_up_at_;
};

}  // namespace

void settle(OperationContext& context, LeasePtr lease, Ending ending,
            std::optional<std::string_view> result, WrittenCallback callback) {
  std::make_shared<Settlement>(context, std::move(lease), ending, std::move(callback))
      ->start(ending == Ending::done ? result : std::nullopt);
}

void withdraw(OperationContext& context, LeasePtr lease) {
  std::make_shared<Settlement>(context, std::move(lease), std::nullopt, nullptr)
      ->start(std::nullopt);
}

}  // namespace onceguard::core
