#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/budget.hpp"
#include "http/h1/parser.hpp"
#include "http/h1/server.hpp"
#include "http/service.hpp"
#include "net/loop.hpp"
#include "net/stream.hpp"

namespace onceguard::h1 {

// One client's connection. It hands out one request at a time, so pipelined answers keep their
// order, and it frames each answer as that client's version allows.
class ClientConnection final : public http::IncomingStream, private net::Stream::Handler {
 public:
  ClientConnection(Server& server, net::StreamPtr stream);

  void attach(std::shared_ptr<http::RequestHandler> handler, http::Headers headers) override;
  const std::string& peer_address() const override { return peer_address_; }
  bool has_begun_answer() const override { return answer_.begun; }
  bool client_has_closed() const override { return !stream_ || stream_->peer_has_closed(); }
  void require_pace(std::size_t bytes) override { pace_ = bytes; }
  void pause_request(bool paused) override;
  std::shared_ptr<void>& session() override { return session_; }

  void begin_head(int status, std::string_view reason) override;
  void add_header(std::string_view name, std::string_view value) override;
  // A 1xx is dropped for a client that would not understand it.
  void end_interim_head() override;
  void end_head(std::optional<std::uint64_t> length) override;
  void end_head_and_tunnel() override;
  void send_body(std::string_view piece) override;
  void flush() override;
  bool is_congested() const override;
  bool has_backlog() const override { return stream_->unsent() > 0; }
  void add_trailer(std::string_view name, std::string_view value) override;
  // These two may start on the next request before they return.
  void end_answer() override;
  void send_answer(const http::Answer& answer) override;
  void abort() override;

 private:
  friend class Server;

  enum class State { idle, head, body, answering, tunnel, closing, closed };

  void on_input() override;
  void on_input_end() override;
  void on_drained() override;
  void on_failure(std::string_view cause) override;

  // A call may detach the handler, which must outlive that call.
  std::shared_ptr<http::RequestHandler> held_handler() const { return handler_; }

  void find_version();
  void hand_over();
  void turn_away(http::Fault why);
  void read_requests();
  bool read_step();
  void begin_request();
  void on_starved();
  void count_input();
  // Ends the connection with a refusal, unless an answer has begun.
  void refuse(http::Fault fault, std::string_view flaw = {});

  void enter(State state);
  void restart_deadline();
  void on_deadline();
  void drain();
  void tell_of_answer() const;
  void drop_handler();
  void close();

  // How the request under way is to be answered.
  struct Answering {
    bool to_http11 = true;
    bool to_head = false;
    bool keep_alive = false;
    bool begun = false;
    bool has_date = false;
    bool has_body = true;
    bool chunked = false;
    bool has_trailers = false;
    bool ends_at_close = false;
    int status = 0;
    std::size_t head_offset = 0;
  };

  Server& server_;
  net::StreamPtr stream_;
  std::string peer_address_;
  Parser parser_;
  net::Deadline deadline_;
  Budget::Share unsent_share_;
  Budget::Share input_share_;
  // Counts against the limits on connections until this one ends.
  std::shared_ptr<void> ticket_;
  std::shared_ptr<http::RequestHandler> handler_;
  std::shared_ptr<void> session_;
  http::Headers request_headers_;
  Answering answer_;
  State state_ = State::idle;
  std::size_t pace_ = 1;
  std::size_t received_in_period_ = 0;
  // Set while the client has output to read: how much it had acknowledged when the deadline was
  // set.
  std::optional<std::uint64_t> taken_at_deadline_;
  // While closing: until when the rest of an unread request is discarded.
  TimePoint discard_until_;
  // Set while a refusal waits to learn the client's version.
  std::optional<http::Fault> turned_away_;
  bool may_be_http2_;
  bool reading_ = false;
  bool paused_ = false;
  bool input_ended_ = false;
};

}  // namespace onceguard::h1
