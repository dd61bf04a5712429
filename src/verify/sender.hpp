#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "http/message.hpp"
#include "net/loop.hpp"
#include "net/tls.hpp"
#include "net/url.hpp"
#include "verify/request.hpp"

namespace onceguard::verify {

struct Reply {
  // Its status is 0 if none came.
  http::Answer answer;
  // Why none came.
  std::string failure;
  Clock::duration took{};
};

struct HangUp {
  Clock::duration after{};
  // Closes only the sending side. A server takes that for a hang-up too, but may still answer.
  bool listens_on = false;
};

// Sends to one address alone, each request once and on a connection of its own. It follows no
// redirect.
class Sender {
 public:
  Sender(net::Url url, net::TlsContextPtr tls, Duration timeout)
      : url_(std::move(url)), tls_(std::move(tls)), timeout_(timeout) {}

  // Opens all connections first, so that the copies leave at one moment.
  std::vector<Reply> send_at_once(const Request& request, std::size_t copies,
                                  std::optional<HangUp> hang_up = {});
  Reply send(const Request& request, std::optional<HangUp> hang_up = {}) {
    return send_at_once(request, 1, hang_up).front();
  }

 private:
  class Volley;

  const net::Url url_;
  const net::TlsContextPtr tls_;
  const Duration timeout_;
  net::LoopThread thread_;
};

}  // namespace onceguard::verify
