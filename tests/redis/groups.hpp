#pragma once

#include <deque>
#include <string>
#include <vector>

#include "stores/contract.hpp"
#include "support/redis_server.hpp"

namespace onceguard::test {

// Long enough that a loaded machine causes no failure.
inline const std::string patient = "?timeout=20s";

core::Command claim_of(std::string key, std::string value);
// Repeats until the store takes a write, and returns whether it ever did.
bool becomes_writable(StoreClient& store);
// How often a command has run on the server.
int calls_of(const RedisServer& server, const std::string& command);
std::string replica_of(const RedisServer& primary);
void await_replicas(const RedisServer& primary, int count);

// A primary, its replica and three sentinels.
struct SentinelGroup {
  explicit SentinelGroup(const std::vector<std::string>& sentinel_options = {});

  // Without settings.
  std::string url() const;

  RedisServer primary;
  RedisServer replica;
  std::deque<RedisServer> sentinels;
};

// Three primaries with a third of the slots each.
struct ClusterGroup {
  ClusterGroup();

  // Names only the first node.
  std::string url() const;
  RedisServer& add_node();
  // A key that this primary serves under the default prefix, different for each tag.
  std::string key_on(std::size_t primary, const std::string& tag = "key") const;

  std::deque<RedisServer> nodes;
};

}  // namespace onceguard::test
