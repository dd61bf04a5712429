#include "wire/simple_server.hpp"

#include <string>
#include <utility>

#include "base/text.hpp"
#include "net/listener.hpp"
#include "wire/connection.hpp"
#include "wire/request_checks.hpp"

namespace onceguard::wire {
namespace {

constexpr std::size_t max_connections = 4096;

http::Answer problem(int status, std::string_view code) {
  return {status,
          {{"Content-Type", "application/problem+json"}},
          concat({R"({"title":")", reason_for(status), R"(","status":)", std::to_string(status),
                  R"(,"code":")", code, R"("})"})};
}

class WholeRequest final : public RequestHandler,
                           public std::enable_shared_from_this<WholeRequest> {
 public:
  WholeRequest(Connection& client, Head head, std::size_t max_body,
               const SimpleServer::Handler& handler)
      : client_(&client),
        head_(std::move(head)),
        peer_address_(client.peer_address()),
        max_body_(max_body),
        handler_(handler) {}

  void start() {
    client_->attach(shared_from_this(), head_.headers);
    if (head_.content_length > max_body_) return respond(problem(413, "too_large"));
    if (expects_continue(head_)) client_->send_continue();
  }

 private:
  void on_request_body(std::string_view piece) override {
    if (body_.size() + piece.size() > max_body_) return respond(problem(413, "too_large"));
    body_ += piece;
  }

  void on_request_end() override {
    view_ = {head_.method, head_.target, head_.headers, body_, peer_address_};
    handler_(view_,
             [self = shared_from_this()](const http::Answer& answer) { self->respond(answer); });
  }

  void on_client_gone() override { client_ = nullptr; }

  void respond(const http::Answer& answer) {
    if (client_ != nullptr) std::exchange(client_, nullptr)->send_answer(answer);
  }

  Connection* client_;
  Head head_;
  std::string peer_address_;
  std::string body_;
  http::RequestView view_;
  std::size_t max_body_;
  const SimpleServer::Handler& handler_;
};

}  // namespace

class SimpleServer::Impl final : public Service {
 public:
  Impl(net::Loop& loop, const net::Endpoint& endpoint, std::size_t max_body, Handler handler)
      : max_body_(max_body),
        handler_(std::move(handler)),
        server_(loop, *this, budget_, [this] { --connections_; }),
        listener_(loop, endpoint, [this, &loop](int descriptor) {
          net::StreamPtr stream = net::adopt(loop, descriptor, nullptr);
          if (!stream) return;
          if (connections_ == max_connections) return server_.turn_away(std::move(stream));
          ++connections_;
          server_.add(std::move(stream));
        }) {}

  net::Endpoint endpoint() const { return listener_.endpoint(); }

 private:
  void serve(Connection& connection, Head head) override {
    std::make_shared<WholeRequest>(connection, std::move(head), max_body_, handler_)->start();
  }

  http::Answer refusal_for(Fault fault, std::string_view /*flaw*/,
                           http::Headers /*headers*/) override {
    if (fault == Fault::head_too_large) return problem(431, "header_too_large");
    if (fault == Fault::too_slow) return problem(408, "request_timeout");
    if (fault == Fault::too_many_connections) return problem(503, "overloaded");
    return problem(400, "bad_request");
  }

  std::size_t max_body_;
  Handler handler_;
  std::size_t connections_ = 0;
  Budget budget_;
  Server server_;
  net::Listener listener_;
};

SimpleServer::SimpleServer(net::Loop& loop, const net::Endpoint& endpoint, std::size_t max_body,
                           Handler handler)
    : impl_(std::make_unique<Impl>(loop, endpoint, max_body, std::move(handler))) {}

SimpleServer::~SimpleServer() = default;

net::Endpoint SimpleServer::endpoint() const {
  return impl_->endpoint();
}

}  // namespace onceguard::wire
