#include "policy/authentication.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/jwt.hpp"
#include "formats/text_file.hpp"
#include "policy/route_parts.hpp"

namespace onceguard::policy {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t shortest_secret = 16;

Remote build_remote(const Blame& blame, std::string_view url_setting, const std::string& url,
                    Duration timeout, const std::string& ca) {
  Remote remote{blame.on(url_setting, [&] { return net::parse_url(url); }), timeout};
  blame.check_duration("timeout", timeout, 1ms);
  if (remote.url.tls) {
    remote.tls =
        blame.on("ca", [&] { return net::make_tls_context(net::TlsClientOptions{.ca_file = ca}); });
  }
  return remote;
}

formats::KeySet keys_of_secrets(const Blame& blame, const std::vector<std::string>& secrets) {
  formats::KeySet keys;
  for (const std::string& secret : secrets) {
    if (secret.size() < shortest_secret) blame.fail("secret", "must be at least 16 bytes long");
    if (secret.find("-----BEGIN ") != std::string::npos)
      blame.fail("secret",
                 "is a key in PEM; put the public key in a file, and name that in `jwks`");
    keys.push_back({.secret = secret});
  }
  return keys;
}

// The values that a claim may have. Empty: any.
std::vector<std::string> accepted_values(const Blame& blame, std::string_view setting,
                                         const std::vector<std::string>& given) {
  if (std::ranges::count(given, "") > 0) blame.fail(setting, "must not be empty");
  if (std::ranges::count(given, "any") == 0) return given;
  if (given.size() > 1) blame.fail(setting, "`any` must stand alone");
  return {};
}

}  // namespace

JwtRule build_jwt_rule(const JwtSpec& spec) {
  const Blame blame{std::nullopt, "jwt."};
  JwtRule rule{spec};
  if (spec.jwks.empty() == spec.secret.empty()) blame.fail("jwks", "give either this or `secret`");
  for (const std::string& name : spec.algorithms) {
    if (formats::is_jwt_algorithm(name)) continue;
    blame.fail("algorithms", concat({"\"", name, "\" is no algorithm like RS256, ES256 or EdDSA"}));
  }
  rule.settings.issuer = accepted_values(blame, "issuer", spec.issuer);
  rule.settings.audience = accepted_values(blame, "audience", spec.audience);
  if (spec.from.empty()) blame.fail("from", "must name at least one source");
  for (const std::string& text : spec.from) {
    const formats::Source::Kind kind =
        rule.from.emplace_back(build_source(blame, "from", text)).kind;
    if (kind != formats::Source::Kind::header && kind != formats::Source::Kind::cookie &&
        kind != formats::Source::Kind::query)
      blame.fail("from", "a token comes in a header:, cookie: or query: source");
  }
  blame.check_duration("leeway", spec.leeway, 0s);
  blame.check_duration("refresh", spec.refresh, 1s);
  blame.check_duration("max_age", spec.max_age, spec.refresh);

  if (spec.jwks.empty()) {
    rule.keys = std::make_shared<const formats::KeySet>(keys_of_secrets(blame, spec.secret));
  } else if (is_url(spec.jwks)) {
    rule.provider = build_remote(blame, "jwks", spec.jwks, spec.timeout, spec.ca);
    if (spec.issuer.empty()) {
      blame.fail("issuer",
                 "must be given with a `jwks` URL, whose keys may sign for other tenants too; set "
                 "it to your tokens' `iss`, or write `issuer: any`");
    }
    if (spec.audience.empty()) {
      blame.fail("audience",
                 "must be given with a `jwks` URL, whose keys sign for other services too; set it "
                 "to your tokens' `aud` or `client_id`, or write `audience: any`");
    }
  } else {
    rule.keys = blame.on("jwks", [&] {
      rule.file_text = formats::read_file(spec.jwks);
      formats::KeySet keys = formats::parse_key_set(rule.file_text, formats::SecretKeys::taken);
      if (keys.empty()) throw std::invalid_argument(concat({"has ", formats::no_usable_key}));
      return std::make_shared<const formats::KeySet>(std::move(keys));
    });
  }
  return rule;
}

Remote build_auth_rule(const AuthSpec& spec) {
  return build_remote({std::nullopt, "auth."}, "url", spec.url, spec.timeout, spec.ca);
}

}  // namespace onceguard::policy
