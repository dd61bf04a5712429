#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

#include "base/budget.hpp"
#include "http/h1/server.hpp"
#include "http/message.hpp"

namespace onceguard::api {

class WholeRequest;

// Answers one request: call it once, on the loop, at any time. It does nothing if the client has
// gone. The request stays valid for as long as a copy exists.
class Respond {
 public:
  explicit Respond(std::shared_ptr<WholeRequest> request) : request_(std::move(request)) {}

  void operator()(const http::Answer& answer) const;
  // For a large body that many requests may share. It is sent piece by piece, and `storage`, which
  // comes from budget().hold(), keeps it alive meanwhile. The answer's own body is not used.
  void operator()(const http::Answer& answer, std::string_view body,
                  std::shared_ptr<const void> storage) const;
  Budget& budget() const;

  // Whether the client has disconnected by now. One that closed only its sending side looks the
  // same, so it counts too.
  bool client_is_gone() const;

 private:
  std::shared_ptr<WholeRequest> request_;
};

// Serves whole requests with whole answers over HTTP/1.1, with keep-alive, time-outs and limits.
// For one loop's thread.
class Server final : private http::Service {
 public:
  using Handler = std::function<void(const http::RequestView& request, const Respond& respond)>;

  // The largest result, and room for the rest. A larger body gets 413.
  static constexpr std::size_t max_body = (1 << 20) + (64 << 10);

  Server(net::Loop& loop, Budget& budget, Handler handler)
      : budget_(budget), handler_(std::move(handler)), connections_(loop, *this, budget) {}

  h1::Server& connections() { return connections_; }
  const h1::Server& connections() const { return connections_; }

 private:
  void serve(http::IncomingStream& connection, http::Head&& head) override;
  http::Answer refusal_for(http::Fault fault, std::string_view flaw,
                           http::Headers headers) override;

  Budget& budget_;
  Handler handler_;
  h1::Server connections_;
};

}  // namespace onceguard::api
