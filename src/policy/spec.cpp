#include "policy/spec.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "policy/builders.hpp"
#include "policy/route_parts.hpp"

namespace onceguard::policy {
namespace {

constexpr std::size_t shortest_token_secret = 16;
// The JSON reader recurses, and this many levels fit the stack of any thread.
constexpr std::size_t deepest_json = 1000;

[[noreturn]] void fail(std::string_view setting, std::string cause) {
  throw RulesError{{std::nullopt, std::string{setting}, std::move(cause)}};
}

std::vector<http::Network> build_networks(const Words& texts) {
  std::vector<http::Network> networks;
  for (const std::string& text : texts) {
    const auto network = http::parse_network(trim(text));
    if (!network) {
      fail("trusted_proxies", concat({"\"", text, "\" is no IP address or range like 10.0.0.0/8"}));
    }
    networks.push_back(*network);
  }
  return networks;
}

Cors build_cors(Cors cors) {
  if (cors.origins.empty()) fail("cors.origins", "must be given");
  for (std::string& origin : cors.origins) {
    if (origin == "*") {
      if (cors.credentials) fail("cors.origins", "with credentials, each origin must be named");
      continue;
    }
    if (origin.ends_with('/')) origin.pop_back();
    const std::size_t host = origin.find("://");
    if (host == std::string::npos || origin.find_first_of("/* ", host + 3) != std::string::npos) {
      fail("cors.origins", concat({"\"", origin, "\" is no origin like https://shop.example"}));
    }
  }
  return cors;
}

void check_limits(const ParseLimits& limits) {
  if (limits.json_depth < 1 || limits.json_depth > deepest_json) {
    fail("limits.json_depth", concat({"must be from 1 to ", std::to_string(deepest_json)}));
  }
  if (limits.multipart_parts < 1) fail("limits.multipart_parts", "must be at least 1");
  if (limits.inflated_size < 1) fail("limits.inflated_size", "must be at least 1");
}

Route build_token_route(const TokenSettings& tokens) {
  if (!tokens.secret.empty() && tokens.secret.size() < shortest_token_secret) {
    fail("tokens.secret", "must be at least 16 bytes long");
  }
  if (tokens.path.find_first_of("*{") != std::string::npos) {
    fail("tokens.path", "must be one fixed path");
  }
  Route route;
  route.kind = Route::Kind::tokens;
  route.path = Blame{}.on("tokens.path", [&] { return http::PathPattern(tokens.path, false); });
  return route;
}

// Routes of one name share their tokens, which are issued for the first of them.
void check_shared_tokens(const std::vector<Route>& routes) {
  for (std::size_t i = 0; i < routes.size(); ++i) {
    const Route& route = routes[i];
    const Route& first = *std::ranges::find(routes, route.name, &Route::name);
    if (first.mode != Mode::token && route.mode != Mode::token) continue;
    if (first.mode != route.mode || first.caller.kind != route.caller.kind ||
        first.caller.sources != route.caller.sources) {
      throw RulesError{
          {i, "name", "routes that share a name with a token route must have its mode and caller"}};
    }
  }
}

// Otherwise one service's answers would be replayed for another.
void check_services_apart(const std::vector<Route>& routes) {
  std::map<std::string_view, std::size_t> services;
  for (std::size_t i = 0; i < routes.size(); ++i) {
    const Route& route = routes[i];
    if (services.emplace(route.name, route.service).first->second == route.service) continue;
    throw RulesError{{i, "name", concat({"a top-level route is named \"", route.name, "\" too"})}};
  }
}

// A record does not say which of the routes of one name made it.
void check_shared_asks(const std::vector<Route>& routes) {
  std::map<std::string_view, const net::Url*> urls;
  for (std::size_t i = 0; i < routes.size(); ++i) {
    const std::optional<Ask>& ask = routes[i].ask;
    if (!ask || *urls.emplace(routes[i].name, &ask->url).first->second == ask->url) continue;
    throw RulesError{{i, "ask.url", "routes that share a name must ask at the same URL"}};
  }
}

}  // namespace

RulesError::RulesError(Remark remark)
    : std::invalid_argument(concat({remark.setting, ": ", remark.text})),
      remark_(std::move(remark)) {}

std::shared_ptr<const Rules> build_rules(const RulesSpec& spec) {
  auto rules = std::make_shared<Rules>();
  rules->namespace_name = spec.namespace_name;
  if (spec.former_namespace == spec.namespace_name)
    fail("former_namespace", "is the namespace itself; give the one that was used before");
  rules->former_namespace = spec.former_namespace;
  rules->trusted_proxies = build_networks(spec.trusted_proxies);
  rules->messages = Messages{spec.catalogues, spec.default_language};
  if (!rules->messages.speaks_default_language()) {
    fail("messages.default_language", concat({"there are no messages in \"", spec.default_language,
                                              "\"; en and zh-CN are built in"}));
  }
  if (spec.cors) rules->cors = build_cors(*spec.cors);
  check_limits(spec.limits);
  rules->limits = spec.limits;
  rules->keyring = spec.keyring;
  if (auto cause = core::check_bounds(spec.audit_retention))
    fail("audit.retention", std::move(*cause));
  rules->audit_retention = spec.audit_retention;
  rules->token_secret = spec.tokens.secret;
  if (spec.jwt) rules->jwt = build_jwt_rule(*spec.jwt);
  if (spec.auth) rules->auth = build_auth_rule(*spec.auth);
  Route token_route = build_token_route(spec.tokens);

  rules->services = build_services(spec);
  for (std::size_t service = top_level; service <= spec.services.size(); ++service)
    check_defaults(spec, service, *rules);
  for (std::size_t i = 0; i < spec.routes.size(); ++i) {
    rules->routes.push_back(build_route(spec, i, *rules));
  }
  for (std::size_t i = 0; i < rules->routes.size(); ++i)
    rules->route_index.add(rules->routes[i].path, i);
  check_services_apart(rules->routes);
  check_shared_tokens(rules->routes);
  check_shared_asks(rules->routes);
  check_routes_are_reachable(*rules);
  if (std::ranges::count(rules->routes, Mode::token, &Route::mode) > 0) {
    rules->token_route = std::move(token_route);
  }
  return rules;
}

}  // namespace onceguard::policy
