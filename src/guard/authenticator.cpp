#include "guard/authenticator.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "identity/parsed_request.hpp"

namespace onceguard::guard {
namespace {

using policy::Outcome;

// A token's times are wall-clock times, so the steady clock will not do.
double seconds_since_1970() {
  return std::chrono::duration<double>{std::chrono::system_clock::now().time_since_epoch()}.count();
}

// Headers that the auth service does not get: those that describe the body, which is not sent,
// those that would make its answer partial, conditional or compressed, and those that we set.
bool is_left_out(std::string_view name) {
  constexpr std::array<std::string_view, 7> names{
      "host", "expect", "range", "accept-encoding", "digest", "repr-digest", "forwarded"};
  // CGI-style servers read '_' as '-'.
  std::string plain = to_lower(name);
  std::ranges::replace(plain, '_', '-');
  return std::ranges::count(names, plain) > 0 || plain.starts_with("content-") ||
         plain.starts_with("if-") || plain.starts_with("x-forwarded-") ||
         http::is_reserved_header(plain);
}

// The X-Forwarded-* headers are those that Traefik and Caddy send to such a service.
Fetcher::HeaderList headers_for_service(const policy::Rules& rules,
                                        const http::RequestView& request, std::string_view scheme) {
  Fetcher::HeaderList headers;
  const auto add = [&](std::string_view name, std::string_view value) {
    // A framework may have decoded a line break into a value.
    if (!value.empty() && http::can_be_sent({name, value})) headers.emplace_back(name, value);
  };
  const http::HopByHop hop_by_hop{request.headers};
  for (const auto& [name, value] : request.headers) {
    if (!hop_by_hop.contains(name) && !is_left_out(name)) add(name, value);
  }
  add("X-Forwarded-Method", request.method);
  add("X-Forwarded-Uri", request.target);
  add("X-Forwarded-Host", http::find_header(request.headers, "Host").value_or(""));
  add("X-Forwarded-For", http::client_address(request, rules.trusted_proxies));
  if (rules.trusts(request.peer_address))
    scheme = http::find_header(request.headers, "X-Forwarded-Proto").value_or(scheme);
  add("X-Forwarded-Proto", scheme);
  return headers;
}

std::vector<std::string> cookies_of(const http::Answer& answer) {
  std::vector<std::string> cookies;
  for (const auto& [name, value] : answer.headers) {
    if (iequals(name, "Set-Cookie")) cookies.push_back(value);
  }
  return cookies;
}

// A redirect counts as a refusal, because it leads to a login page.
bool is_a_no(int status) {
  return status >= 300 && status < 500 && status != 408 && status != 429;
}

}  // namespace

Authenticator::Authenticator(const policy::Rules& rules, Fetcher* fetcher)
    : rules_(rules), fetcher_(fetcher) {
  if (!rules.jwt || !rules.checks_jwts()) return;
  const bool has_source = fetcher != nullptr && !rules.jwt->settings.jwks.empty();
  jwt_checker_.emplace(*rules.jwt, has_source ? fetcher->open_keys(*rules.jwt) : nullptr);
}

void Authenticator::check(const policy::Route& route, const http::RequestView& request,
                          Callback callback) {
  route.needs_jwt || route.tries_jwt
      ? check_token(route, request, /*may_refresh=*/true, std::move(callback))
      : after_token(route, request, {}, std::move(callback));
}

void Authenticator::check_token(const policy::Route& route, const http::RequestView& request,
                                bool may_refresh, Callback callback) {
  const formats::Lookup token = identity::ParsedRequest{rules_, route, request}.token();
  if (!jwt_checker_ || token.state != formats::Lookup::State::present) {
    if (!route.needs_jwt) return after_token(route, request, {}, std::move(callback));
    const bool is_missing = token.state == formats::Lookup::State::missing;
    return callback({{},
                     Outcome::unauthenticated,
                     is_missing ? "the request has no token" : "the request has several tokens"});
  }
  JwtChecker::Result result = jwt_checker_->check(token.text, seconds_since_1970());
  if (result.claims)
    return after_token(route, request, {std::move(result.claims)}, std::move(callback));
  if (result.lacks_key && may_refresh) {
    return jwt_checker_->refresh_keys(
        result, [this, &route, request, callback = std::move(callback)] {
          check_token(route, request, /*may_refresh=*/false, callback);
        });
  }
  if (!route.needs_jwt) return after_token(route, request, {}, std::move(callback));
  if (result.is_in_doubt)
    return callback({{}, Outcome::auth_unavailable, "jwt.jwks cannot be read"});
  callback({{}, Outcome::unauthenticated, result.flaw});
}

void Authenticator::after_token(const policy::Route& route, const http::RequestView& request,
                                identity::Credentials credentials, Callback callback) {
  if (!route.needs_auth) return callback({std::move(credentials)});
  ask_service(request, std::move(credentials), std::move(callback));
}

void Authenticator::ask_service(const http::RequestView& request, identity::Credentials credentials,
                                Callback callback) {
  auto on_answer = [this, credentials = std::move(credentials), callback = std::move(callback)](
                       std::optional<http::Answer> answer, std::string_view cause) mutable {
    const int status = answer ? answer->status : 0;
    auto cookies = answer ? cookies_of(*answer) : std::vector<std::string>{};
    if (answer && status / 100 == 2) {
      credentials.auth_answer = std::make_shared<const http::Answer>(std::move(*answer));
      return callback({.credentials = std::move(credentials), .cookies = std::move(cookies)});
    }
    if (is_a_no(status))
      return callback({{},
                       Outcome::unauthenticated,
                       "the auth service refused the request",
                       std::move(cookies)});
    if (throttle_.allows()) {
      const std::string said = concat({"it answered ", std::to_string(status)});
      log::warn("the auth service is unavailable", {{"cause", answer ? said : cause}});
    }
    callback({{}, Outcome::auth_unavailable, "auth.url gave no verdict"});
  };
  if (fetcher_ == nullptr || !rules_.auth) return on_answer(std::nullopt, "nothing can fetch");
  fetcher_->get(*rules_.auth, headers_for_service(rules_, request, scheme_), std::move(on_answer));
}

}  // namespace onceguard::guard
