// A client withdraws a claim whose answer it never got. That claim may still be on its way to any
// process, and other attempts may use the key before it arrives. So a withdrawal first writes a
// marker under a separate key and then reads the record, while a claim first writes the record and
// then reads the marker. At least one of the two sees the other, and gives the key back.
#include <utility>

#include "base/text.hpp"
#include "core/operations.hpp"

namespace onceguard::core {
namespace {

std::string withdrawal_key(const Digest& owner) {
  return concat({"~withdrawn:", to_hex(bytes_of(Hasher{}.add(bytes_of(owner)).finish()))});
}

void give_back(OperationContext& context, const std::string& id, const Record& running,
               WrittenCallback callback) {
  auto lease = std::make_shared<Lease>(id, running);
  lease->grant.is_remote = true;
  // If the claim was a takeover, the record that it replaced is not known here. That work is still
  // in doubt, so the key must stay held.
  const Ending ending = running.attempt > 1 ? Ending::stopped : Ending::not_started;
  settle(context, std::move(lease), ending, std::nullopt, std::move(callback));
}

}  // namespace

void withdraw_request(OperationContext& context, const std::string& id, const Digest& owner,
                      WrittenCallback callback) {
  auto on_record = [&context, id, owner, callback = std::move(callback)](bool is_marked,
                                                                         const Reply& reply) {
    if (reply.failed()) return callback(Written::not_yet);
    const Snapshot seen = read_snapshot(reply.value);
    if (!seen.is_owned_by(owner)) return callback(is_marked ? Written::yes : Written::not_yet);
    const Record& own = seen.record;
    if (own.state == State::running) return give_back(context, id, own, callback);
    const bool was_given_back =
        own.state == State::tombstone || (own.state == State::unknown && own.attempt > 1);
    callback(was_given_back ? Written::yes : Written::not_owner);
  };
  // Go on even if the store is too full to take the marker, since it can still free the key.
  context.store.submit({.kind = Command::Kind::insert,
                        .key = withdrawal_key(owner),
                        .value = "1",
                        .ttl = tombstone_life},
                       [&context, id, on_record = std::move(on_record)](const Reply& mark) {
                         context.store.submit({.kind = Command::Kind::read, .key = id},
                                              std::bind_front(on_record, !mark.failed()));
                       });
}

DecisionCallback unless_withdrawn(OperationContext& context, DecisionCallback callback) {
  return [&context, callback = std::move(callback)](Decision decision) {
    if (!decision.claim) return callback(std::move(decision));
    const auto granted = std::make_shared<Decision>(std::move(decision));
    const Digest& owner = granted->claim.lease()->grant.record.owner;
    context.store.submit(
        {.kind = Command::Kind::read, .key = withdrawal_key(owner)},
        [&context, callback, granted](const Reply& mark) {
          if (!mark.failed() && mark.value.empty()) return callback(std::move(*granted));
          const Verdict verdict = mark.failed() ? Verdict::store_unavailable : Verdict::in_flight;
          settle(context, granted->claim.lease(), Ending::not_started, std::nullopt,
                 [callback, verdict, error = mark.error](Written /*written*/) {
                   callback({.verdict = verdict, .error = error});
                 });
        });
  };
}

}  // namespace onceguard::core
