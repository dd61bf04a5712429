#include "redis/groups.hpp"

#include <stdexcept>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "stores/redis/slots.hpp"

namespace onceguard::test {
namespace {

constexpr std::size_t primaries = 3;
constexpr std::size_t slots_each = stores::redis::slot_count / primaries + 1;

void require(const std::function<bool()>& condition, const std::string& what) {
  if (!eventually(condition)) throw std::runtime_error("gave up waiting for " + what);
}

bool says(const RedisServer& server, const std::vector<std::string>& command,
          std::string_view part) {
  return server.cli(command).find(part) != std::string::npos;
}

}  // namespace

core::Command claim_of(std::string key, std::string value) {
  core::Command command = insert_of(std::move(key), std::move(value));
  command.starts_work = true;
  return command;
}

bool becomes_writable(StoreClient& store) {
  return eventually(
      [&] { return !store.run(claim_of(to_hex(bytes_of(random_digest())), "x")).failed(); });
}

int calls_of(const RedisServer& server, const std::string& command) {
  const std::string info = server.cli({"INFO", "commandstats"});
  const std::string_view field = stores::redis::info_field(info, "cmdstat_" + command);
  return field.empty() ? 0 : std::stoi(std::string{field.substr(field.find('=') + 1)});
}

std::string replica_of(const RedisServer& primary) {
  return concat({"replicaof 127.0.0.1 ", std::to_string(primary.port())});
}

void await_replicas(const RedisServer& primary, int count) {
  const std::string last = concat({"slave", std::to_string(count - 1)});
  require(
      [&] {
        const std::string info = primary.cli({"INFO", "replication"});
        return stores::redis::info_field(info, last).find("online") != std::string_view::npos;
      },
      "replicas");
}

SentinelGroup::SentinelGroup(const std::vector<std::string>& sentinel_options)
    : replica({replica_of(primary)}) {
  await_replicas(primary, 1);
  std::vector<std::string> options{
      concat({"sentinel monitor shop 127.0.0.1 ", std::to_string(primary.port()), " 2"}),
      "sentinel down-after-milliseconds shop 2000", "sentinel failover-timeout shop 3000"};
  options.insert(options.end(), sentinel_options.begin(), sentinel_options.end());
  for (int i = 0; i < 3; ++i) sentinels.emplace_back(options);
}

std::string SentinelGroup::url() const {
  return concat({"redis+sentinel://", sentinels[0].address(), ",", sentinels[1].address(), ",",
                 sentinels[2].address(), "/shop"});
}

ClusterGroup::ClusterGroup() {
  for (std::size_t i = 0; i < primaries; ++i) {
    std::vector<std::string> command{"CLUSTER", "ADDSLOTS"};
    const std::size_t end = std::min((i + 1) * slots_each, stores::redis::slot_count);
    for (std::size_t slot = i * slots_each; slot < end; ++slot) {
      command.push_back(std::to_string(slot));
    }
    add_node().cli(command);
  }
  for (const RedisServer& node : nodes) {
    require([&] { return says(node, {"CLUSTER", "INFO"}, "cluster_slots_ok:16384"); }, "slots");
    require([&] { return says(node, {"CLUSTER", "INFO"}, "cluster_state:ok"); }, "the cluster");
  }
}

RedisServer& ClusterGroup::add_node() {
  RedisServer& node = nodes.emplace_back(std::vector<std::string>{
      "cluster-enabled yes", "cluster-node-timeout 2000", "cluster-require-full-coverage no"});
  // Its bus listens 10,000 ports higher, where free_port() hands out none.
  node.cli({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(nodes.size())});
  for (const RedisServer& other : nodes) {
    if (&other != &node) node.cli({"CLUSTER", "MEET", "127.0.0.1", std::to_string(other.port())});
  }
  return node;
}

std::string ClusterGroup::url() const {
  return concat({"redis+cluster://", nodes[0].address()});
}

std::string ClusterGroup::key_on(std::size_t primary, const std::string& tag) const {
  for (int i = 0;; ++i) {
    std::string key = tag + std::to_string(i);
    if (stores::redis::slot_of("repeat_submit::" + key) / slots_each == primary) return key;
  }
}

}  // namespace onceguard::test
