#include <utility>

#include "base/text.hpp"
#include "http/date.hpp"
#include "http/h1/client_connection.hpp"
#include "http/h1/format.hpp"
#include "http/syntax.hpp"

namespace onceguard::h1 {

void ClientConnection::begin_head(int status, std::string_view reason) {
  std::string& out = stream_->output();
  answer_.status = status;
  answer_.has_date = false;
  answer_.head_offset = out.size();
  append_number(out += "HTTP/1.1 ", status);
  out.append(" ").append(reason.empty() ? http::reason_for(status) : reason).append("\r\n");
}

void ClientConnection::add_header(std::string_view name, std::string_view value) {
  answer_.has_date |= iequals(name, "Date");
  append_header(stream_->output(), name, value);
}

void ClientConnection::end_interim_head() {
  if (!answer_.to_http11) return stream_->output().resize(answer_.head_offset);
  stream_->output() += "\r\n";
  flush();
}

void ClientConnection::end_head(std::optional<std::uint64_t> length) {
  std::string& out = stream_->output();
  answer_.begun = true;
  answer_.has_body = !answer_.to_head && answer_.status != 204 && answer_.status != 304;
  answer_.chunked = answer_.has_body && !length && answer_.to_http11;
  answer_.ends_at_close = answer_.has_body && !length && !answer_.chunked;
  // An early answer ends the connection, since the client may never send the rest of its request.
  answer_.keep_alive = answer_.keep_alive && state_ == State::answering && !answer_.ends_at_close &&
                       server_.keeps_alive_;

  if (!answer_.has_date) append_header(out, "Date", http::current_date());
  if (length && answer_.status != 204) append_content_length(out, *length);
  if (answer_.chunked) out += chunked_header;
  if (!answer_.keep_alive) {
    out += "Connection: close\r\n";
  } else if (!answer_.to_http11) {
    out += "Connection: keep-alive\r\n";
  }
  out += "\r\n";
}

void ClientConnection::end_head_and_tunnel() {
  stream_->output() += "Connection: upgrade\r\n\r\n";
  answer_ = {.begun = true, .status = answer_.status};
  enter(State::tunnel);
  read_requests();
}

void ClientConnection::send_body(std::string_view piece) {
  if (answer_.has_body) append_body(stream_->output(), piece, answer_.chunked);
}

void ClientConnection::flush() {
  stream_->flush_soon();
  const std::size_t unsent = stream_->unsent();
  unsent_share_.set(unsent);
  if ((unsent > 0) != taken_at_deadline_.has_value()) restart_deadline();
}

bool ClientConnection::is_congested() const {
  return stream_->unsent() >= http::congestion_threshold;
}

void ClientConnection::add_trailer(std::string_view name, std::string_view value) {
  if (!answer_.chunked) return;
  if (!std::exchange(answer_.has_trailers, true)) stream_->output() += "0\r\n";
  append_header(stream_->output(), name, value);
}

void ClientConnection::end_answer() {
  if (answer_.chunked) stream_->output() += answer_.has_trailers ? "\r\n" : last_chunk;
  flush();
  tell_of_answer();
  handler_.reset();
  request_headers_ = {};
  paused_ = false;
  if (!std::exchange(answer_, {}).keep_alive) return enter(State::closing);
  enter(State::idle);
  read_requests();
}

void ClientConnection::tell_of_answer() const {
  if (handler_ && answer_.begun) handler_->on_answered(answer_.status);
}

void ClientConnection::send_answer(const http::Answer& answer) {
  write_answer(answer, answer_.to_head);
}

void ClientConnection::refuse(http::Fault fault, std::string_view flaw) {
  if (answer_.begun) return close();
  const http::Answer refusal = server_.service_.refusal_for(fault, flaw, request_headers_);
  handler_ ? handler_->on_answered(refusal.status)
           : server_.service_.on_refused(peer_address_, refusal);
  drop_handler();
  answer_.keep_alive = false;
  send_answer(refusal);
}

}  // namespace onceguard::h1
