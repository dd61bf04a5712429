#include "stores/redis/deployment.hpp"

#include <string>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "stores/backend.hpp"
#include "stores/redis/resp.hpp"

namespace onceguard::stores::redis {

Deployment::Deployment(Settings settings) : settings_(std::move(settings)) {
  try {
    if (settings_.tls) tls_ = net::make_tls_context(*settings_.tls);
  } catch (const std::runtime_error& error) {
    throw OpenError(error.what());
  }
}

std::string_view Deployment::objection_to(std::string_view info) const {
  if (info.find("\n# Sentinel") != std::string_view::npos) {
    return "the server is a sentinel; use redis+sentinel://";
  }
  const std::string_view clustered = info_field(info, "cluster_enabled");
  if (settings_.layout == Layout::cluster) {
    return clustered == "0" ? "the server is not part of a cluster; use redis://" : "";
  }
  if (clustered == "1") return "the server is part of a cluster; use redis+cluster://";
  return info_field(info, "role") == "slave" ? "the server is a replica" : "";
}

void Deployment::warn_of_risks(std::string_view server, std::string_view info) {
  const std::string_view policy = info_field(info, "maxmemory_policy");
  if (!policy.empty() && policy != "noeviction" && !warned_of_eviction_.test_and_set()) {
    log::warn("Redis may evict live records, and their work could then run twice",
              {{"server", server}, {"policy", policy}, {"advice", "maxmemory-policy noeviction"}});
  }
  if (info_field(info, "aof_enabled") == "0" && !warned_of_restarts_.test_and_set()) {
    log::warn("Redis has no append-only persistence, so its restart forgets records",
              {{"server", server}, {"advice", "appendonly yes, appendfsync always"}});
  }
  const auto attached = parse_integer<std::uint32_t>(info_field(info, "connected_slaves"));
  if (attached > settings_.replicas && !warned_of_failovers_.test_and_set()) {
    const std::string advice = concat({"replicas=", std::to_string(attached.value_or(0))});
    log::warn("claims do not wait for every Redis replica, so a failover can forget them",
              {{"server", server}, {"advice", advice}});
  }
}

}  // namespace onceguard::stores::redis
