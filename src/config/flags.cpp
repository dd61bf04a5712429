#include <algorithm>

#include "base/text.hpp"
#include "config/addresses.hpp"
#include "config/config.hpp"
#include "policy/spec.hpp"
#include "stores/backend.hpp"

namespace onceguard::config {
namespace {

template <class Action>
void blame(std::string_view flag, Action action) {
  try {
    action();
  } catch (const policy::RulesError& error) {
    throw ConfigError{concat({flag, ": the window ", error.remark().text})};
  } catch (const std::exception& error) {
    throw ConfigError{concat({flag, ": ", error.what()})};
  }
}

// Route names are part of record ids, so they must be the same with and without --debounce.
std::shared_ptr<const policy::Rules> rules_for(const std::string& debounce) {
  policy::RulesSpec spec;
  spec.routes.push_back({.match = "/**", .name = "replay", .mode = policy::Mode::replay});
  if (!debounce.empty()) {
    const auto window = parse_duration(debounce);
    if (!window) {
      throw std::invalid_argument(concat({"\"", debounce, "\" is no duration like 1500ms or 5s"}));
    }
    spec.routes.front().if_header = policy::Words{"Idempotency-Key"};
    // A retried tool call has a new `id`, so to the last route it would be another request.
    for (const char* sign_of_mcp : {"MCP-Protocol-Version", "Mcp-Session-Id"}) {
      spec.routes.push_back({.match = "POST /**",
                             .name = "mcp",
                             .mode = policy::Mode::mcp,
                             .if_header = policy::Words{sign_of_mcp},
                             .tools = policy::Words{"*"},
                             .key = policy::Words{"content", "mcp:key"},
                             .window = window,
                             .keyless_window = window,
                             .hold_for = window});
    }
    spec.routes.push_back(
        {.match = "/**", .name = "debounce", .mode = policy::Mode::debounce, .window = window});
  }
  return policy::build_rules(spec);
}

}  // namespace

Config from_flags(const Flags& flags) {
  Config config;
  blame("--upstream", [&] {
    if (flags.upstreams.empty() &&
        (flags.claims.empty() || !flags.listen.empty() || !flags.debounce.empty())) {
      throw std::invalid_argument("must be given, or else --config");
    }
    for (const std::string& url : flags.upstreams) config.upstreams.push_back(parse_upstream(url));
    if (std::ranges::any_of(config.upstreams, &Upstream::tls)) {
      config.upstream_tls = net::make_tls_context(net::TlsClientOptions{});
    }
  });
  if (!flags.listen.empty()) blame("--listen", [&] { config.listen = parse_listen(flags.listen); });
  if (!flags.store.empty()) config.store = flags.store;
  blame("--store", [&] { stores::check_url(config.store); });
  blame("--debounce", [&] {
    config.rules = config.upstreams.empty() ? policy::build_rules({}) : rules_for(flags.debounce);
  });
  if (flags.claims.empty()) return config;
  blame("--claims", [&] {
    const ClaimsListener claims{parse_listen(flags.claims), std::string{trim(flags.claims_token)}};
    if (claims.token.empty() && !net::is_local(claims.listen)) {
      throw std::invalid_argument(
          "needs ONCEGUARD_CLAIMS_TOKEN, unless it is a loopback address or a Unix socket");
    }
    config.claims = claims;
  });
  return config;
}

}  // namespace onceguard::config
