#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/crypto.hpp"
#include "core/store.hpp"
#include "stores/outage/outage.hpp"

namespace onceguard::stores::outage {

// What a process recorded while its store was down. Thread-safe.
//
// A key is *pending* from its first local write until the store has its ending, and memory speaks
// for it. After that the store does, and the copy in memory only serves if the store fails again.
class LocalRecords {
 public:
  static constexpr std::size_t max_pending = 500'000;
  static constexpr std::size_t max_bytes = 256 << 20;

  explicit LocalRecords(OutageCounters& counters) : counters_(counters) {}

  std::size_t pending() const { return counters_.waiting; }

  // Empty unless memory speaks for the command's key.
  std::optional<core::Reply> answer_first(const core::Command& command);
  // For a command that the store has failed. Returns that failure if memory cannot stand in.
  core::Reply answer_instead(const core::Command& command, core::Reply failure);

  // Looks at up to `limit` pending keys in turn, and returns the writes that the store lacks. Pass
  // each one's reply to on_written() before calling this again.
  std::vector<core::Command> next_writes(std::size_t limit);
  // False if the same write would only meet the same fate at once.
  bool on_written(const core::Command& write, const core::Reply& reply);

 private:
  struct Pending {
    // The attempts of this process whose records the store may hold, or may yet get.
    std::vector<Digest> owners;
    // What the store was last seen to hold of theirs.
    std::string stored;
    bool reached_store = false;
    bool conflict = false;
    // The value that needs no more writing.
    std::optional<std::string> settled;
  };

  core::Reply run(const core::Command& command);
  core::Reply read(const std::string& key);
  Pending& note(const core::Command& command);
  std::optional<core::Command> write_for(const std::string& key, const Pending& pending,
                                         core::Reply held);
  bool on_other_value(const core::Command& write, const std::string& found, Pending& pending);

  OutageCounters& counters_;
  std::mutex mutex_;
  std::unique_ptr<core::Store> memory_;
  std::unordered_map<std::string, Pending> pending_;
  // Each pending key once, the one longest unseen first.
  std::deque<std::string> turns_;
};

}  // namespace onceguard::stores::outage
