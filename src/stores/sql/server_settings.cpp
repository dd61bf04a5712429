#include "stores/sql/server_settings.hpp"

#include "base/text.hpp"
#include "stores/backend.hpp"
#include "stores/sql/pool.hpp"

namespace onceguard::stores::sql {
namespace {

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= 63 &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

void take_table(UrlSettings& given, ServerSettings& settings) {
  settings.table = given.take_text("table").value_or("onceguard_records");
  const auto dot = settings.table.find('.');
  if (dot != std::string::npos) {
    settings.schema = settings.table.substr(0, dot);
    settings.table.erase(0, dot + 1);
  }
  if (!is_plain_name(settings.table) ||
      (dot != std::string::npos && !is_plain_name(settings.schema))) {
    throw OpenError("table must be name or schema.name, each of up to 63 of a-z, 0-9 and _");
  }
}

std::optional<net::TlsClientOptions> take_tls(UrlSettings& given) {
  const std::optional<bool> wanted = given.take_flag("tls");
  auto tls = given.take_tls();
  if (tls && wanted == false) throw OpenError("tls=false contradicts the other tls_ settings");
  if (!tls && wanted == true) tls.emplace();
  return tls;
}

net::Endpoint parse_host(std::string_view host, std::uint16_t default_port) {
  if (host.starts_with('/')) return {std::string{host}, default_port};
  std::optional<net::Endpoint> endpoint = net::parse_endpoint(host, default_port);
  if (!endpoint) throw OpenError("a host must be name, name:port or [IPv6]:port");
  return std::move(*endpoint);
}

}  // namespace

std::string ServerSettings::quoted_table(std::string_view quote) const {
  const std::string name = concat({quote, table, quote});
  return schema.empty() ? name : concat({quote, schema, quote, ".", name});
}

ServerSettings take_server_settings(ServerUrl& url, std::uint16_t default_port) {
  ServerSettings settings{.user = url.user, .password = url.password, .database = url.path};
  for (const std::string& host : url.hosts)
    settings.hosts.push_back(parse_host(host, default_port));
  if (settings.database.empty()) {
    throw OpenError(concat({"the URL names no database; write ", url.scheme, "://host/database"}));
  }
  take_table(url.settings, settings);
  settings.timeout = take_timeout(url.settings);
  settings.pool_size = url.settings.take_count("pool").value_or(4);
  if (settings.pool_size < 1 || settings.pool_size > 64) {
    throw OpenError("pool must be between 1 and 64");
  }
  settings.tls = take_tls(url.settings);
  return settings;
}

}  // namespace onceguard::stores::sql
