#include "core/other_ids.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "core/swap.hpp"

namespace onceguard::core {
namespace {

constexpr int most_swaps_of_one_id = 8;

Obstacle failure_of(const Reply& reply) {
  return {.verdict = Verdict::store_unavailable, .error = reply.error};
}

// Whether the claim's own terms would have forgotten this work by now.
bool is_past(const Snapshot& seen, const Record& fresh) {
  const Duration left = seen.time_left.value_or(longest_duration);
  if (seen.status == Status::done) return seen.record.window - left >= fresh.window;
  return seen.is_in_doubt() && seen.record.hold_for - left >= fresh.hold_for;
}

}  // namespace

std::optional<std::size_t> find_former(const ClaimRequest& request, std::string_view id,
                                       const Record& record) {
  for (std::size_t at = 0; at < request.former.size(); ++at) {
    const FormerId& former = request.former[at];
    if (former.id == id && fingerprints_fit(former.fingerprint, record.fingerprint)) return at;
  }
  return std::nullopt;
}

Snapshot as_same_work(Snapshot seen, const ClaimRequest& request, std::string_view id) {
  if (find_former(request, id, seen.record)) seen.record.fingerprint.reset();
  return seen;
}

OtherIds::OtherIds(OperationContext& context, const ClaimRequest& request, const Record& fresh)
    : context_(context), request_(request), fresh_(fresh) {
  for (const FormerId& former : request.former) add(former.id, former.needs_alias);
}

void OtherIds::add(std::string_view id, bool needs_alias) {
  if (id == request_.id) return;
  const auto known = std::ranges::find(places_, id, &Place::id);
  Place& place = known != places_.end() ? *known : places_.emplace_back(Place{std::string{id}});
  place.needs_alias |= needs_alias;
}

void OtherIds::follow(const Record& alias) {
  for (std::string_view ids = alias.leads_to; !ids.empty();) add(take_until(ids, ' '), false);
}

void OtherIds::meet_from(std::size_t at, Callback callback) {
  if (at == places_.size()) return callback(std::nullopt);
  context_.single_flight.submit(
      {.kind = Command::Kind::read, .key = places_[at].id, .may_fall_back = request_.may_fall_back},
      [this, at, callback = std::move(callback)](const Reply& reply,
                                                 const SingleFlight::ValuePtr& value) {
        places_[at].value = value;
        on_read(at, reply, callback);
      });
}

void OtherIds::on_read(std::size_t at, const Reply& reply, Callback callback) {
  Place& place = places_[at];
  if (reply.failed()) {
    if (!request_.may_fall_back) return callback(failure_of(reply));
    // The store is down, and the claim goes on in this process's memory. If the store takes the
    // claim after all, redirect() checks the ids that could not be read here.
    for (Place& unread : std::span{places_}.subspan(at)) unread.needs_alias = true;
    return callback(std::nullopt);
  }
  const Snapshot seen = place.value ? place.value->snapshot(reply.time_left) : Snapshot{};
  // Under a former id, only a former fingerprint can be compared.
  const bool is_former = std::ranges::count(request_.former, place.id, &FormerId::id) > 0;
  // An alias only says that this claim's config would have taken the two for the same work. So it
  // counts for as long as that config would have remembered it.
  if (!is_former && is_past(seen, fresh_)) return meet_from(at + 1, std::move(callback));
  // Under another id, a step had another key, so its provider would not recognise a retry.
  const OnUnknown on_unknown = request_.is_step ? OnUnknown::hold : request_.on_unknown;
  Transition<Verdict> next = Verdict::key_reused;
  if (!is_former || !seen.holds_work() || find_former(request_, place.id, seen.record))
    next = transitions::meet(as_same_work(seen, request_, place.id), fresh_, on_unknown);

  if (const Verdict* verdict = std::get_if<Verdict>(&next)) {
    if (*verdict == Verdict::granted) return meet_from(at + 1, std::move(callback));
    return callback(Obstacle{*verdict, place.id, seen, place.value});
  }
  if (++place.swaps > most_swaps_of_one_id)
    return callback(Obstacle{Verdict::in_flight, place.id, seen, place.value});
  attempt_taken_over_ = std::max(attempt_taken_over_, seen.record.attempt);
  // Write an alias here later, so that the former owner can no longer end this record.
  place.needs_alias = true;
  swap(place, std::get<Write>(std::move(next)), /*starts_work=*/false,
       [this, at, callback = std::move(callback)](const Reply& released) {
         released.failed() ? callback(failure_of(released)) : meet_from(at, callback);
       });
}

void OtherIds::redirect_from(std::size_t at, Callback callback) {
  while (at < places_.size() && !places_[at].needs_alias) ++at;
  if (at == places_.size()) return callback(std::nullopt);
  Place& place = places_[at];
  const Snapshot seen = place.value ? place.value->snapshot(std::nullopt) : Snapshot{};
  Transition<Verdict> next = transitions::redirect(seen, fresh_, request_.id);
  if (const Verdict* verdict = std::get_if<Verdict>(&next))
    return callback(Obstacle{*verdict, place.id, seen, place.value});
  // Many claims are competing to add their ids, so the alias is full of running work. It already
  // stops the former config's requests, and would soon drop this id, so skip it.
  if (++place.swaps > most_swaps_of_one_id && seen.status == Status::alias)
    return redirect_from(at + 1, std::move(callback));
  swap(place, std::get<Write>(std::move(next)), /*starts_work=*/true,
       [this, at, callback = std::move(callback)](const Reply& reply) {
         if (reply.failed()) return callback(failure_of(reply));
         redirect_from(reply.status == Reply::Status::applied ? at + 1 : at, callback);
       });
}

void OtherIds::swap(Place& place, Write write, bool starts_work,
                    std::function<void(const Reply&)> then) {
  Command command =
      swap_command(place.id, place.value ? place.value->bytes() : "", std::move(write));
  command.starts_work = starts_work;
  context_.single_flight.submit(
      std::move(command),
      [&place, then = std::move(then)](const Reply& reply, const SingleFlight::ValuePtr& value) {
        if (reply.status == Reply::Status::found) place.value = value;
        then(reply);
      });
}

}  // namespace onceguard::core
