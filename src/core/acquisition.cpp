#include <algorithm>
#include <utility>

#include "core/operations.hpp"
#include "core/other_ids.hpp"
#include "core/owner.hpp"
#include "core/swap.hpp"

namespace onceguard::core {
namespace {

using ValuePtr = SingleFlight::ValuePtr;

// The claim gives up if other attempts change the key this many times in a row.
constexpr int most_steps = 16;

Record fresh_record(const ClaimRequest& request) {
  Record record{.owner = request.owner ? *request.owner : new_owner(request.caller),
                .fingerprint = request.fingerprint,
                .lease = request.terms.lease,
                .window = request.terms.window,
                .hold_for = request.terms.hold_for,
                .ask_scope = request.ask_scope,
                .labels = encode_labels(request.labels, request.id, request.keyring.get()),
                .sender = request.sender};
  if (record.sender) record.sender->seal = seal_of(record.owner, record.sender->seal);
  return record;
}

// One claim: it tries to write a running record, and waits for running work if it may.
class Acquisition : public std::enable_shared_from_this<Acquisition> {
 public:
  Acquisition(OperationContext& context, ClaimRequest&& request, DecisionCallback callback)
      : context_(context),
        request_(std::move(request)),
        callback_(std::move(callback)),
        fresh_(fresh_record(request_)) {}

  void start() {
    // Most keys are new, so assume that the key is absent and save a read.
    static const Snapshot absent;
    if (request_.former.empty()) return judge(absent, nullptr);
    meet_other_ids([this] { obstacle_ ? read() : judge(absent, nullptr); });
  }

 private:
  OtherIds& other_ids() {
    if (!other_ids_) other_ids_ = std::make_unique<OtherIds>(context_, request_, fresh_);
    return *other_ids_;
  }

  void meet_other_ids(Task then) {
    other_ids().meet([self = shared_from_this(), then = std::move(then)](auto obstacle) {
      if (obstacle && obstacle->verdict == Verdict::store_unavailable)
        return self->decide({.verdict = obstacle->verdict, .error = obstacle->error});
      self->obstacle_ = obstacle ? std::make_unique<Obstacle>(std::move(*obstacle)) : nullptr;
      then();
    });
  }

  void look_again() {
    other_ids_ ? meet_other_ids([this] { read(); }) : read();
  }

  void act_on(const Snapshot& seen, const ValuePtr& value) {
    if (seen.status != Status::alias || obstacle_) return judge(seen, value);
    other_ids().follow(seen.record);
    meet_other_ids([this, seen, value] { judge(seen, value); });
  }

  // A record under the claim's own id takes precedence over one under another id.
  void judge(const Snapshot& seen, const ValuePtr& value) {
    Transition<Verdict> next = request_.former.empty()
                                   ? transitions::claim(seen, fresh_, request_.on_unknown)
                                   : transitions::claim(as_same_work(seen, request_, request_.id),
                                                        fresh_, request_.on_unknown);
    if (const Verdict* verdict = std::get_if<Verdict>(&next)) {
      if (!seen.time_left && needs_time_left(*verdict)) return read();
      return stop_at(*verdict, request_.id, seen, value);
    }
    if (const auto obstacle = std::move(obstacle_))
      return stop_at(obstacle->verdict, obstacle->id, obstacle->seen, obstacle->value);
    Write& write = std::get<Write>(next);
    if (other_ids_ && write.record)
      write.record->attempt = std::max(write.record->attempt, other_ids_->attempt_taken_over() + 1);
    send_claim(value ? value->bytes() : "", std::move(write),
               seen.is_in_doubt() ? &seen.record : nullptr);
  }

  void stop_at(Verdict verdict, const std::string& id, const Snapshot& seen,
               const ValuePtr& value) {
    if (verdict == Verdict::in_flight && wait(id)) return;
    Decision decision{.verdict = verdict, .time_left = seen.time_left.value_or(Duration{})};
    if (id != request_.id) decision.found_at = id;
    if (id != request_.id || !fingerprints_fit(seen.record.fingerprint, fresh_.fingerprint))
      decision.former = find_former(request_, id, seen.record);
    const Keyring* keyring = request_.keyring.get();
    if (verdict == Verdict::in_flight) {
      decision.time_left = std::max(decision.time_left - seen.record.hold_for, Duration{});
    } else if (verdict == Verdict::done) {
      decision.record = &value->record();
      decision.result = value->result(id, keyring);
      decision.result_storage = value;
      decision.result_is_undecryptable = seen.result && !decision.result;
      if (request_.is_step) prolong(id, seen, *value);
    } else if (verdict == Verdict::unknown) {
      const bool is_former_scope =
          std::ranges::count(request_.former, seen.record.ask_scope, &FormerId::ask_scope) > 0;
      decision.question = question_about(
          id, seen, is_former_scope ? seen.record.ask_scope : request_.ask_scope, keyring);
    }
    decide(std::move(decision));
  }

  // Nobody waits for this write. If it fails, the record keeps the time that it has.
  void prolong(const std::string& id, const Snapshot& done, const StoredValue& value) {
    std::optional<StoredResult> result;
    if (done.result) result = {std::string{*done.result}, done.record.result_is_encrypted};
    context_.store.submit(swap_command(id, value.bytes(), transitions::prolong(done), result),
                          [](const Reply& /*reply*/) {});
  }

  // Only the time left tells a live lease from a lapsed one.
  bool needs_time_left(Verdict verdict) const {
    return verdict == Verdict::in_flight || verdict == Verdict::unknown ||
           (verdict == Verdict::done && request_.wants_time_left);
  }

  void send_claim(std::string seen, Write&& write, const Record* taken_from) {
    auto lease = std::make_shared<Lease>(request_.id, write.record ? *write.record : fresh_);
    if (taken_from != nullptr) lease->grant.taken_from = *taken_from;
    lease_ = std::move(lease);
    sent_at_ = context_.scheduler.now();
    Command command = swap_command(request_.id, std::move(seen), std::move(write));
    if (std::exchange(command.or_absent, false)) command.kind = Command::Kind::insert;
    command.starts_work = true;
    command.needs_durability = request_.needs_durability;
    send(std::move(command));
  }

  void read() { send({.kind = Command::Kind::read, .key = request_.id}); }

  void send(Command&& command) {
    command.may_fall_back = request_.may_fall_back;
    is_writing_ = command.starts_work;
    context_.single_flight.submit(std::move(command),
                                  std::bind_front(&Acquisition::on_reply, shared_from_this()));
  }

  void on_reply(const Reply& reply, const ValuePtr& value) {
    is_local_ = reply.local;
    if (reply.status == Reply::Status::applied)
      return other_ids_ && !is_confirming_ && !is_local_ ? redirect() : on_written();
    if (reply.status == Reply::Status::found) {
      is_confirming_ = false;
      if (++steps_ > most_steps) return decide({.verdict = Verdict::in_flight});
      return act_on(value ? value->snapshot(reply.time_left) : Snapshot{}, value);
    }
    const bool may_be_stored =
        is_confirming_ || (is_writing_ && reply.status == Reply::Status::uncertain);
    if (may_be_stored) withdraw(context_, take_lease());
    decide({.verdict = Verdict::store_unavailable, .error = reply.error});
  }

  void redirect() {
    other_ids_->redirect([self = shared_from_this()](const std::optional<Obstacle>& obstacle) {
      obstacle ? self->give_back(*obstacle) : self->on_written();
    });
  }

  // Gives the claim back, because another of its ids was taken or could not be redirected.
  void give_back(const Obstacle& obstacle) {
    if (obstacle.verdict == Verdict::store_unavailable) {
      settle(context_, take_lease(), Ending::not_started, std::nullopt, nullptr);
      return decide({.verdict = obstacle.verdict, .error = obstacle.error});
    }
    settle(context_, take_lease(), Ending::not_started, std::nullopt,
           [self = shared_from_this()](Written written) {
             // The ending is still being retried, and would undo a new claim by the same owner. So
             // do not claim again.
             if (written == Written::not_yet) return self->decide({.verdict = Verdict::in_flight});
             self->look_again();
           });
  }

  void on_written() {
    if (!is_confirming_ && context_.scheduler.now() >= sent_at_ + fresh_.lease) return confirm();
    LeasePtr lease = take_lease();
    lease->keyring = std::move(request_.keyring);
    if (request_.keep_lease)
      context_.lease_keeper.add(lease, sent_at_ + renewal_interval(fresh_.lease));
    decide({.verdict = Verdict::granted, .claim = Claim{std::move(lease)}});
  }

  // The process paused for longer than the lease before the work could begin, so another attempt
  // may have taken over. This renews the lease to find out, and judges a failed renewal like the
  // reply to a claim. It checks only once, since a pause can always follow the last check.
  void confirm() {
    is_confirming_ = true;
    const Snapshot own = lease_->expected();
    const std::optional<Record>& taken_from = lease_->grant.taken_from;
    send_claim(encode(own.record), std::get<Write>(transitions::renew(own, fresh_.owner)),
               taken_from ? &*taken_from : nullptr);
  }

  // Waits for the running work. False if the claim may not wait, or its time is up.
  bool wait(const std::string& id) {
    const TimePoint now = context_.scheduler.now();
    if (!wait_until_ && request_.terms.wait > Duration::zero() && context_.waiting_room.enter()) {
      wait_until_ = now + request_.terms.wait;
    }
    if (!wait_until_ || now >= *wait_until_) return false;
    steps_ = 0;
    awaited_id_ = id;
    context_.waiting_room.sleep(id, now, *wait_until_, [self = shared_from_this()] {
      self->context_.scheduler.post([self] { self->look_again(); });
    });
    return true;
  }

  LeasePtr take_lease() {
    lease_->is_local = is_local_;
    lease_->safe_until.store(sent_at_ + fresh_.lease, std::memory_order_relaxed);
    return std::move(lease_);
  }

  void decide(Decision&& decision) {
    if (wait_until_) {
      context_.waiting_room.leave();
      // This claim may have been polling the store for all waiters, so wake the others.
      if (decision.verdict != Verdict::in_flight) context_.waiting_room.wake(awaited_id_);
    }
    decision.local = is_local_;
    // Moved out, so that what it captured is not destroyed on a waker's thread.
    std::exchange(callback_, nullptr)(std::move(decision));
  }

  OperationContext& context_;
  ClaimRequest request_;
  DecisionCallback callback_;
  const Record fresh_;
  // What this claim gets if its last write succeeds.
  LeasePtr lease_;
  TimePoint sent_at_;
  // Set while this has a place in the waiting room.
  std::optional<TimePoint> wait_until_;
  std::string awaited_id_;
  // Both are null for most claims, whose work has one id.
  std::unique_ptr<OtherIds> other_ids_;
  std::unique_ptr<Obstacle> obstacle_;
  int steps_ = 0;
  bool is_writing_ = false;
  bool is_confirming_ = false;
  bool is_local_ = false;
};

}  // namespace

void acquire(OperationContext& context, ClaimRequest&& request, DecisionCallback callback) {
  std::make_shared<Acquisition>(context, std::move(request), std::move(callback))->start();
}

}  // namespace onceguard::core
