#include "base/text.hpp"
#include "config/addresses.hpp"
#include "config/sections.hpp"

namespace onceguard::config {
namespace {

net::Endpoint read_listen(const Setting& setting) {
  const std::string text = setting.text();
  return setting.blame([&] { return parse_listen(text); });
}

net::TlsContextPtr read_tls(const Setting& setting) {
  const Section section{setting, declared::tls()};
  const net::TlsServerOptions options{section.require("certificate").file_name(),
                                      section.require("key").file_name()};
  return setting.blame([&] { return net::make_tls_context(options); });
}

bool is_same_place(const net::Endpoint& a, const net::Endpoint& b) {
  return a == b && (a.port != 0 || a.is_unix());
}

void add_token(const Setting& secret, std::string name, Role role, Admin& admin, Config& config) {
  constexpr std::size_t sound_token_size = 16;
  std::string token = read_bearer_token(secret);
  for (const AdminToken& other : admin.tokens) {
    if (other.token == token)
      secret.fail(concat({"must differ from the token of \"", other.name, "\""}));
    if (other.name == name) secret.fail(concat({"is the second token named \"", name, "\""}));
  }
  if (token.size() < sound_token_size) {
    config.advice.push_back(secret.say("is short enough to guess; use 16 bytes"));
  }
  admin.tokens.push_back({std::move(name), std::move(token), role});
}

Admin read_admin(const Setting& setting, Config& config) {
  constexpr std::string_view claims_moved =
      "the admin listener no longer serves the claims API; move this token to "
      "`claims: {listen: 127.0.0.1:8082, token: ...}`, and point its clients at that address";
  if (const auto removed = setting.child("claims_token")) removed->fail(claims_moved);
  const Section section{setting, declared::admin()};
  Admin admin;
  section.read("listen", admin.listen, read_listen);
  const auto named = section.find("tokens");
  if (!named || section.find("token"))
    add_token(section.require("token"), "admin", Role::operate, admin, config);
  for (const Setting& item : named ? named->items() : std::vector<Setting>{}) {
    const Section entry{item, declared::admin_token()};
    std::string name = entry.require("name").text();
    if (name.empty()) item.nearest("name").fail("must not be empty");
    const Setting role = entry.require("role");
    if (role.text() == "claims") role.fail(claims_moved);
    add_token(entry.require("token"), std::move(name), role.choice<Role>(declared::roles), admin,
              config);
  }
  if (admin.tokens.empty()) setting.nearest("tokens").fail("needs at least one token");
  if (config.is_gateway() && is_same_place(admin.listen, config.listen)) {
    setting.nearest("listen").fail("must differ from the public `listen`");
  }
  return admin;
}

ClaimsListener read_claims(const Setting& setting, const Config& config) {
  const Section section{setting, declared::claims()};
  ClaimsListener claims;
  section.read("listen", claims.listen, read_listen);
  section.read("token", claims.token, read_bearer_token);
  section.read("tls", claims.tls, read_tls);
  if (claims.token.empty() && !net::is_local(claims.listen)) {
    setting.nearest("token").fail(
        "must be given, unless `listen` is a loopback address or a Unix socket");
  }
  if ((config.is_gateway() && is_same_place(claims.listen, config.listen)) ||
      (config.admin && is_same_place(claims.listen, config.admin->listen))) {
    setting.nearest("listen").fail("must differ from the other listeners");
  }
  return claims;
}

}  // namespace

std::string read_bearer_token(const Setting& setting) {
  std::string token = setting.text();
  if (token.empty()) setting.fail("must not be empty");
  if (trim(token) != token || token.find_first_of("\r\n") != std::string::npos) {
    setting.fail("has a line break or outer spaces, which no Authorization header can carry");
  }
  return token;
}

void read_listeners(const Setting& top, Config& config) {
  if (const auto listen = top.child("listen")) config.listen = read_listen(*listen);
  if (const auto tls = top.child("tls")) config.tls = read_tls(*tls);
  if (const auto proxied = top.child("proxy_protocol")) config.proxy_protocol = proxied->flag();
  if (const auto admin = top.child("admin")) config.admin = read_admin(*admin, config);
  if (const auto claims = top.child("claims")) config.claims = read_claims(*claims, config);
}

}  // namespace onceguard::config
