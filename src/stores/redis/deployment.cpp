#include "stores/redis/deployment.hpp"

#include <utility>

#include "base/log.hpp"
#include "stores/backend.hpp"
#include "stores/redis/resp.hpp"

namespace onceguard::stores::redis {

Deployment::Deployment(Settings settings) : settings_(std::move(settings)) {
  try {
    if (!settings_.tls) return;
    // Azure's nodes announce their addresses, and have the certificate of the cluster's name.
    for (const net::Endpoint& seed : settings_.hosts)
      settings_.tls->names_for_addresses.push_back(seed.host);
    tls_ = net::make_tls_context(*settings_.tls);
  } catch (const std::runtime_error& error) {
    throw OpenError(error.what());
  }
}

std::string_view Deployment::objection_to(std::string_view info) const {
  if (info.find("\n# Sentinel") != std::string_view::npos) {
    return "the server is a sentinel; use redis+sentinel://";
  }
  // Until it has loaded, Redis refuses commands and says that it has no append-only file.
  if (info_field(info, "loading") == "1") return "the server is still loading its data";
  const std::string_view clustered = info_field(info, "cluster_enabled");
  if (settings_.layout == Layout::cluster) {
    return clustered == "0" ? "the server is not part of a cluster; use redis://" : "";
  }
  return info_field(info, "role") == "slave" ? "the server is a replica" : "";
}

void Deployment::note_greeting(std::string_view info) {
  if (!was_greeted_.test_and_set()) was_unshared_ = info_field(info, "connected_clients") == "1";
}

void Deployment::warn_of_hidden_settings(std::string_view server) {
  if (warned_of_hidden_settings_.test_and_set()) return;
  log::warn("Redis does not say whether it may forget records; see to that yourself",
            {{"server", server}, {"advice", "allow INFO and CONFIG GET"}});
}

}  // namespace onceguard::stores::redis
