#include "api/server.hpp"

#include <string>
#include <utility>

#include "api/answers.hpp"
#include "http/pieces.hpp"
#include "http/service.hpp"

namespace onceguard::api {
namespace {

http::Answer out_of_memory() {
  return problem(503, "overloaded", "There is no memory for this request now.");
}

}  // namespace

class WholeRequest final : public http::RequestHandler,
                           public std::enable_shared_from_this<WholeRequest> {
 public:
  WholeRequest(http::IncomingStream& client, http::Head&& head, Budget& budget,
               const Server::Handler& handler)
      : client_(&client),
        head_(std::move(head)),
        peer_address_(client.peer_address()),
        budget_(budget),
        share_(budget),
        handler_(handler) {}

  void start() {
    share_.set(head_.footprint());
    client_->attach(shared_from_this(), head_.headers);
    client_->require_pace(Budget::allowance);
    if (has_room_for(head_.content_length.value_or(0)) && head_.expects_continue)
      client_->send_continue();
  }

  void respond(const http::Answer& answer) {
    if (client_ != nullptr) std::exchange(client_, nullptr)->send_answer(answer);
  }

  void respond(const http::Answer& answer, std::string_view body,
               std::shared_ptr<const void> storage) {
    if (client_ == nullptr) return;
    unsent_ = body;
    unsent_storage_ = std::move(storage);
    client_->begin_head(answer.status, {});
    for (const auto& [name, value] : answer.headers) client_->add_header(name, value);
    client_->end_head(body.size());
    on_client_drained();
  }

  Budget& budget() const { return budget_; }
  bool client_is_gone() const { return client_ == nullptr || client_->client_has_closed(); }

 private:
  bool has_room_for(std::uint64_t body_size) {
    if (body_size > Server::max_body) {
      respond(problem(413, "too_large", "The request's body is too large."));
      return false;
    }
    if (body_size <= Budget::allowance || share_.may_be(head_.footprint() + body_size)) return true;
    respond(out_of_memory());
    return false;
  }

  void on_request_body(std::string_view piece) override {
    if (!has_room_for(body_.size() + piece.size())) return;
    body_ += piece;
    share_.set(head_.footprint() + body_.size());
  }

  void on_request_end() override {
    view_ = {head_.method, head_.target, head_.headers, body_, peer_address_};
    handler_(view_, Respond{shared_from_this()});
  }

  void on_client_drained() override {
    if (client_ == nullptr || !unsent_storage_ || !http::send_in_pieces(*client_, unsent_)) return;
    unsent_storage_.reset();
    std::exchange(client_, nullptr)->end_answer();
  }

  void on_client_gone() override { client_ = nullptr; }

  http::IncomingStream* client_;
  http::Head head_;
  std::string peer_address_;
  std::string body_;
  Budget& budget_;
  Budget::Share share_;
  // What is left to send of a shared body.
  std::string_view unsent_;
  std::shared_ptr<const void> unsent_storage_;
  http::RequestView view_;
  const Server::Handler& handler_;
};

void Respond::operator()(const http::Answer& answer) const {
  request_->respond(answer);
}

void Respond::operator()(const http::Answer& answer, std::string_view body,
                         std::shared_ptr<const void> storage) const {
  request_->respond(answer, body, std::move(storage));
}

Budget& Respond::budget() const {
  return request_->budget();
}

bool Respond::client_is_gone() const {
  return request_->client_is_gone();
}

void Server::serve(http::IncomingStream& connection, http::Head&& head) {
  std::make_shared<WholeRequest>(connection, std::move(head), budget_, handler_)->start();
}

http::Answer Server::refusal_for(http::Fault fault, std::string_view flaw,
                                 http::Headers /*headers*/) {
  switch (fault) {
    case http::Fault::head_too_large:
      return problem(431, "header_too_large", "The request's header is too large.");
    case http::Fault::too_slow:
      return problem(408, "request_timeout", "The request came too slowly.");
    case http::Fault::out_of_memory:
      return out_of_memory();
    case http::Fault::too_many_connections:
    case http::Fault::too_many_from_address:
      return problem(503, "overloaded", "There are too many connections.");
    case http::Fault::malformed:
      break;
  }
  return problem(400, "bad_request", flaw);
}

}  // namespace onceguard::api
