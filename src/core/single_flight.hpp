#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/keyring.hpp"
#include "core/snapshot.hpp"
#include "core/store.hpp"
#include "core/threads.hpp"

namespace onceguard::core {

// A value that a store showed, decoded once for all the duplicates that get it. Thread-safe.
class StoredValue {
 public:
  explicit StoredValue(std::string bytes)
      : bytes_(std::move(bytes)), snapshot_(read_snapshot(bytes_)) {}

  const std::string& bytes() const { return bytes_; }
  const Record& record() const { return snapshot_.record; }
  Snapshot snapshot(std::optional<Duration> time_left) const;
  // Decrypted by the first caller, with its keyring.
  std::optional<std::string_view> result(std::string_view id, const Keyring* keyring) const;

 private:
  const std::string bytes_;
  const Snapshot snapshot_;
  mutable std::once_flag opened_;
  mutable std::string decrypted_;
  mutable std::optional<std::string_view> result_;
};

// Lets the claims of one key share their reads and inserts, so that a burst of duplicates costs the
// store a few commands and this process one copy of the answer. A key has one command in flight.
// Commands that arrive meanwhile share the next one, so none gets a reply that is older than
// itself.
class SingleFlight {
 public:
  using ValuePtr = std::shared_ptr<const StoredValue>;
  // With a `found` reply, the value is in the second argument, which is null for an absent key.
  using Callback = std::function<void(const Reply&, const ValuePtr&)>;

  SingleFlight(Store& store, Threads threads) : store_(store), mutex_(threads) {}

  // Swaps are never shared, since each expects a different value.
  void submit(Command&& command, Callback callback);

  // Forgets the values that nobody holds any more.
  void tidy();

 private:
  struct Queued {
    Command command;
    Callback callback;
  };
  struct Flight {
    // The callback of the command that was sent.
    Callback callback;
    std::vector<Queued> sharing;
    std::vector<Queued> next;
  };
  using Flights = std::unordered_map<std::string, Flight>;

  void send(Flights::value_type& flight, Command&& command);
  void land(Flights::value_type& flight, Reply&& reply);
  ValuePtr share(const std::string& key, std::string bytes);

  Store& store_;
  OptionalMutex mutex_;
  Flights flights_;
  // Large values that are still in use, by key.
  std::unordered_map<std::string, std::weak_ptr<const StoredValue>> values_;
};

}  // namespace onceguard::core
