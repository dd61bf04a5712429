#pragma once

#include <map>
#include <string>

#include "core/store.hpp"

namespace onceguard::test {

// The records of a store, on a clock that the test supplies. Like Redis, it leaves time_left out of
// what a refused write finds.
class FakeRecords {
 public:
  struct Entry {
    std::string value;
    TimePoint expires_at;
  };

  const Entry* find(const std::string& key, TimePoint now) const {
    const auto found = entries_.find(key);
    return found != entries_.end() && found->second.expires_at > now ? &found->second : nullptr;
  }

  void put(const std::string& key, std::string value, TimePoint expires_at) {
    entries_[key] = {std::move(value), expires_at};
  }

  void erase(const std::string& key) { entries_.erase(key); }

  core::Reply execute(const core::Command& command, TimePoint now) {
    using Kind = core::Command::Kind;
    const Entry* entry = find(command.key, now);
    const bool matches = entry != nullptr
                             ? command.kind == Kind::swap && entry->value == command.expected
                             : command.kind == Kind::insert || command.or_absent;
    if (matches) {
      put(command.key, command.value, command.value.empty() ? now : now + command.ttl);
      return {.status = core::Reply::Status::applied};
    }
    core::Reply reply{.status = core::Reply::Status::found};
    if (entry == nullptr) return reply;
    reply.value = entry->value;
    if (command.kind == Kind::read) {
      reply.time_left = std::chrono::ceil<Duration>(entry->expires_at - now);
    }
    return reply;
  }

 private:
  std::map<std::string, Entry> entries_;
};

}  // namespace onceguard::test
