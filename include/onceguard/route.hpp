#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <onceguard/attempt.hpp>
#include <onceguard/detail/phases.hpp>
#include <onceguard/policy.hpp>
#include <onceguard/store.hpp>

// The gateway's HTTP rules for any framework. An adapter only converts to and from these types.
namespace onceguard {

namespace detail {
struct RouteGate;
}

using HeaderViews = std::vector<std::pair<std::string_view, std::string_view>>;
using HeaderList = std::vector<std::pair<std::string, std::string>>;

// The header in which a handler states the effect of its work: done, none or unknown.
inline constexpr const char* effect_header = "Onceguard-Effect";

// What the views point to need only last for the call that takes them.
struct HttpRequest {
  std::string_view method;
  // The path and query as they were sent, still escaped.
  std::string_view target;
  HeaderViews headers;
  std::string_view body;
  // The IP address at the other end of the connection.
  std::string_view peer_address;
};

struct HttpAnswerView {
  int status = 0;
  HeaderViews headers;
  // Empty if the body is streamed. Such an answer is judged and recorded, but cannot be replayed.
  std::optional<std::string_view> body;
};

// Whoever sends it adds Content-Length.
struct HttpAnswer {
  int status = 0;
  HeaderList headers;
  std::string body;
};

// What a Route decided about one request. Unless it has an answer, run the handler and then call
// finish() or fail(), once; they block until the store has answered. If it is destroyed before
// that, the request counts as unknown.
class [[nodiscard]] Admission : public Attempt {
 public:
  // If set, send it and do not run the handler: it is a refusal or a replay.
  const std::optional<HttpAnswer>& answer() const;

  // Judges and records the handler's answer. Returns the headers to add to it. Take effect_header
  // out of it before it is sent.
  HeaderList finish(const HttpAnswerView& answer);
  // The handler threw: call it in the catch block. It holds the key, unless the exception is
  // NoEffect or the policy says otherwise.
  void fail();

 private:
  friend class Route;
  friend struct detail::Phases;

  using Attempt::Attempt;
};

// One policy on one store. Make it once, not per request. Thread-safe and cheap to copy.
class Route {
 public:
  // Throws std::invalid_argument, naming the setting and the cause.
  Route(const Store& store, const Policy& policy);

  // Limits the rate, identifies the request and claims it. Blocks until that is decided.
  Admission admit(const HttpRequest& request) const;

  // The answer to a request for a token. Throws std::logic_error unless the policy is token().
  HttpAnswer issue_token(const HttpRequest& request) const;

 private:
  friend struct detail::Phases;

  // With `copy`, the request need not outlive the decision.
  Admission begin(const HttpRequest& request, bool for_token, bool copy) const;

  std::shared_ptr<detail::Runtime> runtime_;
  std::shared_ptr<detail::RouteGate> gate_;
};

}  // namespace onceguard
