#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace onceguard::core {

// One atomic step on one key. A value whose time has run out counts as absent. A stored value is
// never empty, so the empty string stands for "absent" throughout.
struct Command {
  enum class Kind {
    // Answers `found` with the value and time_left.
    read,
    // Writes `value` if the key is absent. Otherwise answers `found` with the value; time_left may
    // be left out where it would cost a second step.
    insert,
    // Writes `value` if the key holds `expected`, or is absent and `or_absent` is set. An empty
    // `value` deletes. Otherwise answers `found` like an insert.
    swap,
    // Adds one to a counter kept as decimal text; a new counter starts at 1 and lasts `ttl`.
    // Answers `applied` with the count as `number`, and time_left.
    increment,
    // Answers `applied` with the store's Unix time in milliseconds as `number`. In a sharded store,
    // `key` picks whose clock.
    clock,
  };

  Kind kind = Kind::read;
  std::string key;
  std::string expected;
  bool or_absent = false;
  std::string value;
  Duration ttl{};
  // Work will start if this write succeeds. A store that is set to wait for replicas does so for
  // such writes.
  bool starts_work = false;
  // `on_store_down: local`: while the store is down, this process's memory may answer instead.
  bool may_fall_back = false;
  // A store that may forget records refuses the command as `unavailable`. An insert still gets the
  // key's value, if there is one.
  bool needs_durability = false;
};

struct Reply {
  enum class Status {
    applied,
    // Nothing was written; `value` is what the key holds.
    found,
    // The command did not run and never will: no connection, or the store is full.
    unavailable,
    // The command may have run, or may still run.
    uncertain,
  };

  Status status = Status::unavailable;
  std::string value;
  std::optional<Duration> time_left;
  std::int64_t number = 0;
  // The cause of a failure. It is safe to log.
  std::string error;
  // Answered from this process's memory; see Command::may_fall_back.
  bool local = false;
  // With `unavailable`: the write was refused for lack of room, so a smaller one may be taken.
  bool full = false;

  bool failed() const { return status == Status::unavailable || status == Status::uncertain; }
};

struct ScanRequest {
  // A record's head fits in this many bytes, labels included, so a listing loads no whole answers.
  static constexpr std::size_t head_size = 1536;

  // Only keys that start with this.
  std::string prefix;
  // Empty, or the `next` of an earlier page.
  std::string cursor;
  // About how many keys to look at. It bounds the work, so a page may be empty and not the last.
  std::size_t effort = 1000;
};

struct ScanPage {
  struct Entry {
    std::string key;
    std::string head;  // the value's first ScanRequest::head_size bytes
    Duration time_left{};
  };

  std::vector<Entry> entries;
  // Empty after the last page. A key that lives through a whole scan is listed at least once.
  std::string next;
  // Set if the store failed or the cursor is not one of its own.
  std::string error;
  bool bad_cursor = false;
  // Set if it is known that no other process had the store open when this one opened it.
  bool was_unshared = false;
};

// Expiring bytes under keys, with compare-and-swap. A store knows nothing of claims: those rules
// live once, in Claims.
//
// No call blocks or throws. Each callback runs exactly once, within the store's time-out, perhaps
// before the call returns, and with no lock of the store held, so it may call the store again.
// `applied` means as durable as the store is set up to be. A store never sends again a command that
// may have run, and never evicts a live value. Commands that overlap in time may run in any order.
class Store {
 public:
  using Callback = std::function<void(Reply)>;
  using ScanCallback = std::function<void(ScanPage)>;

  virtual ~Store() = default;

  virtual void submit(Command command, Callback callback) = 0;
  virtual void scan(ScanRequest request, ScanCallback callback) = 0;
};

}  // namespace onceguard::core
