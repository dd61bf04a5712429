#include "core/transitions.hpp"

#include <algorithm>
#include <utility>

#include "base/assert.hpp"
#include "base/text.hpp"

namespace onceguard::core::transitions {
namespace {

// The write that replaces `now` with `model` in this state.
Write write(const Snapshot& now, const Record& model, State state) {
  Write next;
  Record& record = next.record.emplace(model);
  record.state = state;
  // The sequence grows, so a key never holds the same bytes twice and a late swap always fails.
  if (now.has_record()) record.sequence = now.record.sequence + 1;
  // A done record or a tombstone is never asked about. A tombstone also keeps no data of the work.
  if (state == State::done || state == State::tombstone) record.ask_scope.reset();
  if (state == State::tombstone) {
    record.labels.clear();
    record.sender.reset();
  }
  next.ttl = record.ttl();
  return next;
}

Write take_over(const Snapshot& in_doubt, Record fresh) {
  fresh.attempt = in_doubt.record.attempt + 1;
  fresh.needs_tombstone = true;
  return write(in_doubt, fresh, State::running);
}

Transition<Written> end_on_free_key(const Snapshot& now, const Grant& grant, Ending ending) {
  if (ending == Ending::no_effect || ending == Ending::not_started) return Written::yes;
  const bool is_tombstone = now.status == Status::tombstone;
  if (ending == Ending::stopped && is_tombstone) return Written::yes;
  if (now.is_owned_by(grant.record.owner) && now.record.owner_said_no_effect)
    return Written::not_owner;
  Record record = grant.record;
  record.needs_tombstone = record.needs_tombstone || is_tombstone;
  return write(now, record, ending == Ending::done ? State::done : State::unknown);
}

Transition<Written> end_own_record(const Snapshot& now, const Grant& grant, Ending ending) {
  // Build on the stored record, not the granted one: an operator may have erased its labels.
  switch (ending) {
    case Ending::done:
      return write(now, now.record, State::done);
    case Ending::unknown:
    case Ending::stopped:
      if (now.status == Status::unknown) return Written::yes;
      return write(now, now.record, State::unknown);
    case Ending::not_started:
      if (grant.taken_from) return write(now, *grant.taken_from, State::unknown);
      break;
    case Ending::no_effect:
      break;
  }
  // An earlier claim whose reply was lost may still arrive. If a tombstone or a record in doubt was
  // keeping it out, deleting the key would let it in.
  const bool leaves_tombstone = now.record.needs_tombstone || now.status == Status::unknown;
  if (!grant.is_remote)
    return leaves_tombstone ? write(now, now.record, State::tombstone) : Write{};
  Record record = grant.record;
  record.owner_said_no_effect = true;
  return write(now, record, State::tombstone);
}

}  // namespace

Transition<Verdict> claim(const Snapshot& now, const Record& fresh, OnUnknown on_unknown) {
  ONCEGUARD_ASSERT(fresh.attempt == 1 && !fresh.needs_tombstone);
  if (!now.holds_work()) {
    if (now.status == Status::absent) return write(now, fresh, State::running);
    Record record = fresh;
    record.needs_tombstone = true;
    return write(now, record, State::running);
  }
  if (now.status == Status::unreadable) return Verdict::unreadable;
  if (!fingerprints_fit(now.record.fingerprint, fresh.fingerprint)) return Verdict::key_reused;
  if (now.status == Status::running) return Verdict::in_flight;
  if (now.status == Status::done) return Verdict::done;
  ONCEGUARD_ASSERT(now.is_in_doubt());
  if (on_unknown != OnUnknown::retry) return Verdict::unknown;
  if (fresh.ask_scope && fresh.ask_scope != now.record.ask_scope) return Verdict::unknown;
  return take_over(now, fresh);
}

Write prolong(const Snapshot& done) {
  ONCEGUARD_ASSERT(done.status == Status::done);
  return write(done, done.record, State::done);
}

Transition<Verdict> meet(const Snapshot& now, const Record& fresh, OnUnknown on_unknown) {
  if (!now.holds_work()) return Verdict::granted;
  Transition<Verdict> claimed = claim(now, fresh, on_unknown);
  if (std::holds_alternative<Verdict>(claimed)) return claimed;
  return write(now, now.record, State::tombstone);
}

Transition<Verdict> redirect(const Snapshot& now, const Record& granted, std::string_view id) {
  if (now.holds_work()) return Verdict::in_flight;
  // An alias is never renewed, so its life allows for work that runs as long as its record is kept.
  // It also lasts at least as long as the tombstone that it may replace.
  const Duration life = granted.lease + 2 * std::max(granted.window, granted.hold_for);
  Record alias{.owner = granted.owner,
               .window = std::clamp(life, tombstone_life, longest_duration),
               .leads_to = concat({id, " "})};
  if (now.status == Status::alias) {
    constexpr int most_ids = 8;
    alias.window = std::max(alias.window, now.record.window);
    std::string_view earlier = now.record.leads_to;
    for (int count = 1; count < most_ids && !earlier.empty(); ++count) {
      const std::string_view other = take_until(earlier, ' ');
      if (other != id) append(alias.leads_to, {other, " "});
    }
  }
  return write(now, alias, State::alias);
}

Transition<Written> renew(const Snapshot& now, const Digest& owner) {
  if (!now.is_owned_by(owner) || now.record.state != State::running) return Written::not_owner;
  return write(now, now.record, State::running);
}

Transition<Written> end(const Snapshot& now, const Grant& grant, Ending ending) {
  ONCEGUARD_ASSERT(grant.record.state == State::running);
  if (now.is_free()) return end_on_free_key(now, grant, ending);
  if (!now.is_owned_by(grant.record.owner) || now.status == Status::alias)
    return Written::not_owner;
  if (now.status == Status::done) return ending == Ending::done ? Written::yes : Written::not_owner;
  return end_own_record(now, grant, ending);
}

Transition<Written> withdraw(const Snapshot& now, const Grant& grant) {
  if (grant.taken_from) return end(now, grant, Ending::not_started);
  const bool is_own = now.is_owned_by(grant.record.owner);
  if (is_own && !now.holds_work()) return Written::yes;
  if (now.status == Status::alias) {
    Record alias = now.record;
    alias.owner = grant.record.owner;
    return write(now, alias, State::alias);
  }
  if (now.is_free() || (is_own && now.status != Status::done)) {
    return write(now, grant.record, State::tombstone);
  }
  const bool may_yet_fail = now.status == Status::running || now.status == Status::lapsed;
  return may_yet_fail ? Written::not_yet : Written::not_owner;
}

Transition<Objection> release(const Snapshot& now, bool force) {
  if (!now.holds_work()) return Objection::not_found;
  if (now.status == Status::unreadable) return ownerless_tombstone();
  if (now.status == Status::running && !force) return Objection::running;
  return write(now, now.record, State::tombstone);
}

Transition<Objection> mark_no_effect(const Snapshot& now) {
  if (!now.holds_work()) return Objection::not_found;
  if (!now.is_in_doubt()) return Objection::not_unknown;
  return release(now, false);
}

Transition<Objection> mark_done(const Snapshot& now, std::optional<Duration> keep_for) {
  if (!now.holds_work()) return Objection::not_found;
  if (!now.is_in_doubt()) return Objection::not_unknown;
  Record record = now.record;
  record.window =
      keep_for.value_or(std::max(record.window, now.time_left.value_or(record.hold_for)));
  return write(now, record, State::done);
}

Transition<Objection> erase(const Snapshot& now) {
  if (!now.holds_work()) return Objection::not_found;
  // A running record cannot be erased, since its owner would write the labels again.
  if (now.status == Status::running) return Objection::running;
  if (now.status == Status::unreadable) return Objection::unreadable;
  Record record = now.record;
  record.labels.clear();
  record.erased = true;
  Write erased = write(now, record, now.status == Status::done ? State::done : State::unknown);
  erased.ttl = now.time_left.value_or(erased.ttl);
  return erased;
}

WriteBack write_back(const Snapshot& stored, const Snapshot& local,
                     std::span<const Digest> owners) {
  const auto owns_it = [&](const Digest& owner) { return stored.is_owned_by(owner); };
  if (stored.is_free() || std::ranges::any_of(owners, owns_it)) return WriteBack::overwrite;
  if (local.is_free()) return WriteBack::leave;
  const bool may_yet_fail = stored.status == Status::running || stored.status == Status::lapsed;
  return may_yet_fail ? WriteBack::conflict_for_now : WriteBack::conflict;
}

Write ownerless_tombstone() {
  return write({}, {}, State::tombstone);
}

}  // namespace onceguard::core::transitions
