// Reading requests, and the connection's time-outs. client_connection_answer.cpp writes the
// answers.
#include "http/h1/client_connection.hpp"

#include <algorithm>
#include <utility>

#include "http/h1/request_checks.hpp"

namespace onceguard::h1 {
namespace {

// Closing a socket that still gets data resets it, which can destroy an answer on its way. So a
// connection is closed only once the client has, or has been silent this long.
constexpr Duration closing_silence{1000};

// At shutdown, a request that is already on its way still gets served.
constexpr Duration draining_idle_timeout{200};

// A client that is turned away has this long to show that it speaks HTTP/2.
constexpr Duration version_timeout{200};

}  // namespace

ClientConnection::ClientConnection(Server& server, net::StreamPtr stream)
    : server_(server),
      stream_(std::move(stream)),
      peer_address_(stream_->peer_address()),
      parser_(Parser::Kind::request, server.limits_.header_size),
      deadline_(server.loop_, [this] { on_deadline(); }),
      unsent_share_(server.budget_),
      input_share_(server.budget_),
      may_be_http2_(server.successor_ != nullptr) {
  stream_->start(*this);
  restart_deadline();
}

void ClientConnection::attach(std::shared_ptr<http::RequestHandler> handler,
                              http::Headers headers) {
  handler_ = std::move(handler);
  request_headers_ = headers;
}

void ClientConnection::pause_request(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  paused ? stream_->pause_input() : stream_->resume_input();
  restart_deadline();
}

void ClientConnection::find_version() {
  constexpr std::string_view preface = "PRI * HTTP/2.0\r\n";
  const std::string_view input = stream_->input();
  if (stream_->chose_http2() || input.starts_with(preface)) return hand_over();
  if (preface.starts_with(input)) {
    if (state_ == State::idle && !turned_away_) enter(State::head);
    return;
  }
  may_be_http2_ = false;
  turned_away_ ? refuse(*turned_away_) : read_requests();
}

void ClientConnection::hand_over() {
  state_ = State::closed;
  deadline_.clear();
  server_.successor_->add(std::move(stream_), std::move(ticket_), turned_away_);
  server_.retire(*this);
}

void ClientConnection::turn_away(http::Fault why) {
  if (!may_be_http2_) return refuse(why);
  turned_away_ = why;
  deadline_.set(version_timeout);
}

void ClientConnection::on_input() {
  if (may_be_http2_) return find_version();
  if (state_ != State::closing) return read_requests();
  stream_->consume(stream_->input().size());
  if (stream_->unsent() == 0) restart_deadline();
}

void ClientConnection::on_input_end() {
  input_ended_ = true;
  if (state_ == State::closing) {
    if (stream_->unsent() == 0) close();
  } else if (state_ == State::answering || state_ == State::tunnel) {
    held_handler()->on_client_silent();
  } else if (turned_away_) {
    refuse(*turned_away_);
  } else {
    read_requests();
  }
}

void ClientConnection::on_drained() {
  unsent_share_.set(0);
  if (state_ == State::closing && input_ended_) return close();
  if (taken_at_deadline_) restart_deadline();
  if (handler_) {
    held_handler()->on_client_drained();
  } else if (state_ != State::closing) {
    read_requests();
  }
}

void ClientConnection::on_failure(std::string_view /*cause*/) {
  close();
}

void ClientConnection::read_requests() {
  if (std::exchange(reading_, true)) return;
  while (read_step()) {
  }
  if (handler_) held_handler()->flush_request();
  reading_ = false;
  if (state_ != State::closed) count_input();
  if (state_ == State::closed) return;
  // Pipelined requests wait in the kernel's buffer until their turn.
  const bool is_ahead = state_ == State::answering || (state_ == State::idle && is_congested());
  if (paused_ || (is_ahead && !stream_->input().empty())) {
    stream_->pause_input();
  } else {
    stream_->resume_input();
  }
}

bool ClientConnection::read_step() {
  if (state_ == State::answering || state_ == State::closing || state_ == State::closed ||
      (state_ == State::idle && is_congested())) {
    return false;
  }
  const std::shared_ptr<http::RequestHandler> handler = handler_;
  const std::string_view input = stream_->input();
  if (state_ == State::tunnel) {
    stream_->consume(input.size());
    handler->on_request_body(input);
    return false;
  }
  const Parser::Step step = parser_.next(input);
  stream_->consume(step.consumed);
  switch (step.event) {
    case Parser::Event::need_more:
      on_starved();
      return false;
    case Parser::Event::head:
      begin_request();
      break;
    case Parser::Event::body:
      if ((received_in_period_ += step.body.size()) >= pace_) restart_deadline();
      handler->on_request_body(step.body);
      break;
    case Parser::Event::end:
      enter(State::answering);
      handler->on_request_end();
      break;
    case Parser::Event::malformed:
      refuse(http::Fault::malformed, parser_.flaw());
      break;
    case Parser::Event::too_large:
      refuse(http::Fault::head_too_large);
      break;
  }
  return true;
}

void ClientConnection::begin_request() {
  http::Head head = parser_.take_head();
  answer_ = {.to_http11 = head.version == "1.1",
             .to_head = head.method == "HEAD",
             .keep_alive = parser_.keeps_alive()};
  const std::string_view flaw = normalise_request(head);
  if (!flaw.empty()) return refuse(http::Fault::malformed, flaw);
  const bool is_large = head.footprint() > Budget::allowance;
  if (server_.budget_.is_exhausted() || (is_large && !input_share_.may_be(head.footprint())))
    return refuse(http::Fault::out_of_memory);
  pace_ = 1;
  const bool has_body = head.has_body;
  // Without a body the request is whole, even if its answer comes before serve() returns.
  if (!has_body) parser_.next({});
  enter(has_body ? State::body : State::answering);
  server_.service_.serve(*this, std::move(head));
  if (!has_body && handler_) held_handler()->on_request_end();
}

// Charges buffered input to the budget: an unfinished head, or pipelined requests.
void ClientConnection::count_input() {
  // Its buffer grows by doubling.
  const std::size_t held = 2 * stream_->input().size();
  if (held <= Budget::allowance) return input_share_.set(0);
  if (state_ != State::head || input_share_.may_be(held)) return input_share_.set(held);
  refuse(http::Fault::out_of_memory);
}

void ClientConnection::on_starved() {
  const bool is_between_requests = state_ != State::body && stream_->input().empty();
  if (input_ended_) {
    return is_between_requests ? enter(State::closing)
                               : refuse(http::Fault::malformed, "cut short");
  }
  if (state_ == State::idle && !is_between_requests) enter(State::head);
}

void ClientConnection::enter(State state) {
  state_ = state;
  if (state == State::closing) {
    may_be_http2_ = false;
    turned_away_.reset();
    discard_until_ = Clock::now() + server_.limits_.body_timeout;
    stream_->consume(stream_->input().size());
    input_share_.set(0);
    stream_->resume_input();
    stream_->end_output();
    if (input_ended_ && stream_->unsent() == 0) return close();
  }
  restart_deadline();
}

void ClientConnection::restart_deadline() {
  const http::ServerLimits& limits = server_.limits_;
  received_in_period_ = 0;
  taken_at_deadline_.reset();
  if (stream_->unsent() > 0) {
    taken_at_deadline_ = stream_->taken();
    deadline_.set(limits.body_timeout);
  } else if (state_ == State::idle) {
    deadline_.set(server_.draining_ ? draining_idle_timeout : limits.idle_timeout);
  } else if (state_ == State::head) {
    deadline_.set(limits.header_timeout);
  } else if (state_ == State::body && !paused_) {
    deadline_.set(limits.body_timeout);
  } else if (state_ == State::closing) {
    const auto left = std::chrono::ceil<Duration>(discard_until_ - Clock::now());
    deadline_.set(std::min(closing_silence, left));
  } else {
    deadline_.clear();
  }
}

void ClientConnection::on_deadline() {
  // flush_soon() left output unsent after the deadline was set, so start to watch the client read.
  if (!taken_at_deadline_ && stream_->unsent() > 0) return restart_deadline();
  if (taken_at_deadline_) {
    return stream_->taken() > *taken_at_deadline_ ? restart_deadline() : close();
  }
  if (turned_away_) return refuse(*turned_away_);
  if (state_ == State::head || state_ == State::body) return refuse(http::Fault::too_slow);
  state_ == State::idle && !server_.draining_ ? enter(State::closing) : close();
}

void ClientConnection::drain() {
  if (state_ == State::idle) restart_deadline();
}

void ClientConnection::drop_handler() {
  if (const auto handler = std::exchange(handler_, nullptr)) handler->on_client_gone();
}

void ClientConnection::abort() {
  tell_of_answer();
  handler_.reset();
  answer_.ends_at_close ? close() : enter(State::closing);
}

void ClientConnection::close() {
  if (std::exchange(state_, State::closed) == State::closed) return;
  deadline_.clear();
  // Reset the connection if the answer is incomplete or partly unsent. After an orderly close, the
  // client would take an answer without a length for whole.
  if (answer_.ends_at_close || stream_->unsent() > 0) stream_->reset_on_close();
  stream_.reset();
  ticket_.reset();
  tell_of_answer();
  drop_handler();
  server_.retire(*this);
}

}  // namespace onceguard::h1
