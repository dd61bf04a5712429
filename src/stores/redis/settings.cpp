#include "stores/redis/settings.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "stores/backend.hpp"
#include "stores/url.hpp"

namespace onceguard::stores::redis {
namespace {

constexpr std::uint16_t server_port = 6379;
constexpr std::uint16_t sentinel_port = 26379;
constexpr Duration shortest_timeout{50};

Layout layout_of(std::string_view scheme) {
  if (scheme.ends_with("+sentinel")) return Layout::sentinel;
  return scheme.ends_with("+cluster") ? Layout::cluster : Layout::single;
}

void read_hosts(const ServerUrl& url, Settings& settings) {
  if (settings.layout == Layout::single && url.hosts.size() > 1) {
    throw OpenError("several hosts need redis+sentinel:// or redis+cluster://");
  }
  const auto port = settings.layout == Layout::sentinel ? sentinel_port : server_port;
  for (const std::string& host : url.hosts) {
    const auto endpoint = net::parse_endpoint(host, port);
    // Do not quote the text in the message: if the URL lacks its '@', the text is the password.
    if (!endpoint) throw OpenError("a host must be written as name, name:port or [IPv6]:port");
    if (std::ranges::count(settings.hosts, *endpoint) == 0) settings.hosts.push_back(*endpoint);
  }
}

void read_path(std::string_view path, Settings& settings) {
  if (settings.layout == Layout::sentinel) {
    settings.master_name = take_until(path, '/');
    if (settings.master_name.empty()) {
      throw OpenError("the URL must name the master, as in redis+sentinel://host:26379/mymaster");
    }
  }
  if (path.ends_with('/')) path.remove_suffix(1);
  if (path.empty()) return;
  const auto database = parse_integer<std::uint32_t>(path);
  if (!database) throw OpenError("the database must be a number, as in redis://host:6379/2");
  if (settings.layout == Layout::cluster && *database != 0) {
    throw OpenError("a Redis Cluster has database 0 only");
  }
  settings.database = *database;
}

}  // namespace

Settings parse_settings(std::string_view url) {
  ServerUrl parts = parse_server_url(url);
  Settings settings;
  settings.layout = layout_of(parts.scheme);
  settings.login = {parts.user, parts.password};
  read_hosts(parts, settings);
  read_path(parts.path, settings);

  UrlSettings& given = parts.settings;
  settings.prefix = given.take_text("prefix").value_or(settings.prefix);
  settings.timeout = given.take_duration("timeout").value_or(settings.timeout);
  if (settings.timeout < shortest_timeout) {
    throw OpenError(concat({"timeout must be at least ", format_duration(shortest_timeout)}));
  }
  settings.replicas = given.take_count("replicas").value_or(0);
  settings.may_forget = given.take_flag("may_forget").value_or(false);
  if (parts.scheme.starts_with("rediss"))
    settings.tls = given.take_tls().value_or(net::TlsClientOptions{});
  if (settings.layout == Layout::sentinel) {
    settings.sentinel_login = {given.take_text("sentinel_user").value_or(""),
                               given.take_text("sentinel_password").value_or("")};
    settings.sentinel_tls = settings.tls && given.take_flag("sentinel_tls").value_or(true);
  }
  given.reject_the_rest();
  return settings;
}

}  // namespace onceguard::stores::redis
