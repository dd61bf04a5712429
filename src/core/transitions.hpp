#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "core/snapshot.hpp"
#include "core/terms.hpp"

// Every change to a record. Each function looks at what a key holds and says either what to write
// in its place or why nothing is written. None has a side effect or reads a clock.
//
// The caller makes the write a compare-and-swap on the very bytes that it looked at. If the key has
// changed meanwhile, the store shows what it holds now, and the caller asks the same function
// again. So a write only ever lands on the state that it was decided for.
namespace onceguard::core {

struct Write {
  // If empty, the key is deleted.
  std::optional<Record> record;
  Duration ttl{};
};

template <class Answer>
using Transition = std::variant<Write, Answer>;

enum class Verdict {
  granted,
  in_flight,
  done,
  // The work may have happened, and the key is held.
  unknown,
  key_reused,
  // Held like unknown, and never taken over.
  unreadable,
  store_unavailable,
};

enum class Ending {
  // The work happened. The window starts.
  done,
  // The work may have happened. The key is held.
  unknown,
  // The work ran and had no effect. The key is free.
  no_effect,
  // The work never began. The key is free, or unknown again if this claim was a takeover.
  not_started,
  // The work was stopped because its lease was lost. The key is held, unless an operator has
  // released it.
  stopped,
};

// What an owner is told of a renewal or an ending.
enum class Written {
  // The store has it, by this write or an earlier one.
  yes,
  // The record belongs to another attempt, or already has another ending. Nothing changed.
  not_owner,
  // Try again later.
  not_yet,
};

// Why an operator's change is not made.
enum class Objection { not_found, running, not_unknown, changed, unreadable };

struct Grant {
  // The running record that its claim wrote.
  Record record;
  // The record in doubt that this one replaced, if the claim was a takeover.
  std::optional<Record> taken_from;
  // The owner is a client of the claims API, whose endings may come in any number and order.
  bool is_remote = false;
};

// What becomes of a record that was made in memory while the store was down.
enum class WriteBack { overwrite, leave, conflict, conflict_for_now };

namespace transitions {

// `fresh` is the running record for a free key. The write grants the claim.
//
//   absent, tombstone  write it
//   alias              write it; first meet() each id that the alias leads to
//   other fingerprint  key_reused
//   running            in_flight
//   lapsed, unknown    unknown; under OnUnknown::retry, take over
//   done               done
//   unreadable         unreadable
//
// If `fresh` has an ask scope, it takes over only a record with the same one.
Transition<Verdict> claim(const Snapshot& now, const Record& fresh, OnUnknown on_unknown);

// Starts a done record's window anew. Keep its result. A step is prolonged at each replay, so that
// it outlives its call however often that is tried.
Write prolong(const Snapshot& done);

// After a change of config or group, the same work has several ids until the old records expire. A
// claim first checks each of the other ids with meet(), then claims its own, and then writes an
// alias under the ids of older configs with redirect(), since their gateways may not know the new
// id. So when two claims overlap, both write to the older config's id, and only one succeeds.

// What another id of the work means to a claim. `granted` says that nothing is in its way.
//
//   absent, tombstone, alias   granted
//   lapsed, unknown            unknown; under OnUnknown::retry, write a tombstone
//   anything else              as for claim()
Transition<Verdict> meet(const Snapshot& now, const Record& fresh, OnUnknown on_unknown);

// Makes a former id lead to `id`, under which `granted` has just been written.
//
//   absent, tombstone   write an alias
//   alias               add `id` to it. A former config may give one id to what has several now
//   anything else       in_flight: another attempt got there first, so give the claim back
Transition<Verdict> redirect(const Snapshot& now, const Record& granted, std::string_view id);

//   own running, own lapsed   write it again, which starts the lease anew
//   anything else             not_owner; a record that is gone is never brought back
Transition<Written> renew(const Snapshot& now, const Digest& owner);

//                           done        unknown     no_effect, not_started
//   own running, lapsed     write done  write it    free the key (1)
//   own unknown             write done  yes         free the key (1)
//   own done                yes         not_owner   not_owner
//   absent, tombstone (2)   write done  write it    yes
//   anything else           not_owner   not_owner   not_owner
//
// (1) The key is deleted. It gets a tombstone instead if the record has needs_tombstone or is
//     unknown, or if its owner is remote. A takeover that never started restores the older record.
// (2) An owner whose record has vanished still records that its work happened, or may have. But a
//     remote owner cannot take back its own no_effect.
//
// `stopped` goes by the column of `unknown`, but leaves a tombstone alone.
Transition<Written> end(const Snapshot& now, const Grant& grant, Ending ending);

// Gives up a claim whose reply was lost. Its write may have arrived, or may still arrive, and would
// then hold the key for work that never ran. So the key is left with a tombstone of this attempt's.
//
//   absent, own running, another's tombstone   write the tombstone
//   another's alias                            write it again as this attempt's
//   own tombstone, own alias                   yes
//   another's running                          not_yet: that attempt may still delete the key
//   anything else                              not_owner
//
// A lost takeover needs no tombstone, since the key is held whether or not it arrives. It ends as
// not_started.
Transition<Written> withdraw(const Snapshot& now, const Grant& grant);

// The changes of an operator, or of a service that was asked. On a free key or an alias, each is
// not_found.

// Frees the key whatever it holds; a running one only with `force`. It leaves a tombstone: a claim
// that was withdrawn against this record may still arrive, and an owner that is still alive can
// tell that the store did not just lose its record.
Transition<Objection> release(const Snapshot& now, bool force);
// These two resolve a record in doubt. On anything but lapsed and unknown, they give not_unknown.
// The owner may still be alive and about to send its request. So whoever says that an attempt had
// no effect promises that it never will. The store cannot check that.
Transition<Objection> mark_no_effect(const Snapshot& now);
// Unless `keep_for` is given, the key stays taken for the window or the rest of the hold, whichever
// is longer.
Transition<Objection> mark_done(const Snapshot& now, std::optional<Duration> keep_for);
// Drops the result and the labels. The key stays taken for as long as it would have.
Transition<Objection> erase(const Snapshot& now);

// The store is back. `local` is what this process recorded meanwhile, and `owners` its attempts.
//
//   the store holds                      local work ran        no local work ran
//   absent, tombstone, one of `owners`   overwrite             overwrite, with a tombstone
//   another's running                    conflict_for_now (1)  leave
//   anything else                        conflict              leave
//
// (1) If that attempt ends with no effect, the local record is the one to keep.
WriteBack write_back(const Snapshot& stored, const Snapshot& local, std::span<const Digest> owners);

// What is written back for a key that is free locally. A deletion would not do, since a claim that
// is still on its way to the store could then take the key.
Write ownerless_tombstone();

}  // namespace transitions
}  // namespace onceguard::core
