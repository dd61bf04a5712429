#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/log.hpp"
#include "base/time.hpp"
#include "config/unguarded.hpp"
#include "net/endpoint.hpp"
#include "net/tls.hpp"
#include "policy/rules.hpp"

namespace onceguard::config {

struct Upstream {
  net::Endpoint endpoint;
  bool tls = false;
  // h2c://, which is HTTP/2 without TLS. With TLS, the version is negotiated.
  bool is_h2c = false;

  bool operator==(const Upstream&) const = default;
};

// The `limits` section. Its json_depth and multipart_parts are part of the Rules.
struct Limits {
  std::size_t header_size = 64 << 10;
  std::size_t connections = 20'000;
  // 0 means no limit.
  std::size_t connections_per_address = 0;
  // The most connections with guarded requests to each upstream. The default is below what common
  // servers take: 384 for one worker of Debian's nginx, and 511 for Node's backlog.
  std::size_t upstream_connections = 256;
  std::size_t waiting = 10'000;
  // Headers, bodies and answers that are in memory at one time.
  std::size_t buffered = 512 << 20;
  // For a whole request header, from its first byte.
  Duration header_timeout = std::chrono::seconds{10};
  // For a client to send the next piece of its body, or to take the next piece of its answer.
  Duration body_timeout = std::chrono::seconds{30};
  // For a client to start its next request.
  Duration idle_timeout = std::chrono::seconds{75};
  Duration connect_timeout = std::chrono::seconds{5};
  // Below the keep-alive time of common servers, so that none closes a connection as it is reused.
  Duration upstream_idle_timeout = std::chrono::seconds{1};
  // For unguarded traffic on which nothing moves: long polls, event streams, WebSockets.
  Duration stream_timeout = std::chrono::hours{1};
  // At a shutdown, readiness fails while traffic is still served, for this long.
  Duration shutdown_delay{};
  Duration shutdown_timeout = std::chrono::seconds{30};
};

// What a token of the admin listener may do.
enum class Role {
  // May read everything, including stored answers.
  read,
  // May also change records.
  operate,
};

struct AdminToken {
  std::string name;
  std::string token;
  Role role = Role::operate;
};

struct Admin {
  net::Endpoint listen{"127.0.0.1", 8081};
  std::vector<AdminToken> tokens;
};

struct ClaimsListener {
  net::Endpoint listen{"127.0.0.1", 8082};
  // May be empty where only this machine can connect.
  std::string token;
  net::TlsContextPtr tls;
};

struct Config {
  net::Endpoint listen{"127.0.0.1", 8080};
  // `tls: {certificate, key}`; null for plain HTTP.
  net::TlsContextPtr tls;
  // Trusted proxies start each connection with a PROXY header.
  bool proxy_protocol = false;
  // The top-level upstreams. Empty if services take all requests, or only claims are served.
  std::vector<Upstream> upstreams;
  // In the order of Rules::services.
  std::vector<std::vector<Upstream>> service_upstreams;
  // `upstream_tls: {verify, ca, certificate, key}`; set if any upstream or ask URL is https.
  net::TlsContextPtr upstream_tls;
  std::string store = "sqlite:onceguard.db";
  // 0: the cores that the process may use.
  unsigned threads = 0;
  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;
  bool access_log = false;
  // Counts the writes to each endpoint, and their repeats.
  bool observe = false;
  std::optional<Admin> admin;
  std::optional<ClaimsListener> claims;
  Limits limits;
  std::shared_ptr<const policy::Rules> rules;
  Unguarded unguarded;
  // Things that are allowed but unwise, each a sentence with its file and line.
  std::vector<std::string> advice;

  // If false, only claims are served, and nothing listens on `listen`.
  bool is_gateway() const { return !upstreams.empty() || !service_upstreams.empty(); }
};

// "file:line: setting: cause".
class ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Reads the file and the message and certificate files that it names. Opens no store.
Config load_file(const std::string& path);

// The flags of `serve` without a file, as typed; empty where not given.
struct Flags {
  std::vector<std::string> upstreams;
  std::string listen;
  std::string store;
  std::string debounce;
  std::string claims;
  std::string admin;
  // This one also applies to a file.
  bool observe = false;
  // From the environment.
  std::string claims_token;
  std::string admin_token;
};

// Errors name the flag.
Config from_flags(const Flags& flags);
// Applies --admin and --observe, which starts an admin listener if there is none.
void apply_admin_flags(const Flags& flags, Config& config);

}  // namespace onceguard::config
