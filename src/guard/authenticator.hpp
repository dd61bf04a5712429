#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.hpp"
#include "guard/fetcher.hpp"
#include "guard/jwt_checker.hpp"
#include "http/message.hpp"
#include "identity/credentials.hpp"
#include "policy/outcome.hpp"
#include "policy/rules.hpp"

namespace onceguard::guard {

struct Authentication {
  identity::Credentials credentials;
  // unauthenticated or auth_unavailable.
  std::optional<policy::Outcome> refusal;
  // Why it was refused. It holds nothing of the request.
  std::string_view reason;
  // The Set-Cookie values of the auth service, which may have refreshed or ended a session.
  std::vector<std::string> cookies;
};

// Verifies what a route's `jwt:` and `auth:` sources read. As thread-safe as its fetcher. The rules
// and the fetcher must outlive it, and it must outlive its callbacks.
class Authenticator {
 public:
  using Callback = std::function<void(Authentication)>;

  // Without a fetcher, whatever is at a URL is unavailable.
  Authenticator(const policy::Rules& rules, Fetcher* fetcher);

  // What clients speak to this process, "http" or "https". The library does not know it.
  void set_scheme(std::string_view scheme) { scheme_ = scheme; }

  // What `request` points to must stay valid until the callback runs, which may be at once.
  void check(const policy::Route& route, const http::RequestView& request, Callback callback);
  // The auth service alone, whether or not the route needs it.
  void ask_service(const http::RequestView& request, identity::Credentials credentials,
                   Callback callback);

 private:
  void check_token(const policy::Route& route, const http::RequestView& request, bool may_refresh,
                   Callback callback);
  void after_token(const policy::Route& route, const http::RequestView& request,
                   identity::Credentials credentials, Callback callback);

  const policy::Rules& rules_;
  Fetcher* fetcher_;
  std::string_view scheme_;
  std::optional<JwtChecker> jwt_checker_;
  log::Throttle throttle_;
};

}  // namespace onceguard::guard
