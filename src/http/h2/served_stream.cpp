#include "http/h2/served_stream.hpp"

#include <charconv>
#include <utility>

#include "base/text.hpp"
#include "http/date.hpp"
#include "http/h1/request_checks.hpp"

namespace onceguard::h2 {
namespace {

// A client must refuse an answer that has one of these.
bool is_for_http1_only(std::string_view name) {
  return iequals(name, "Connection") || iequals(name, "Keep-Alive") ||
         iequals(name, "Proxy-Connection") || iequals(name, "Transfer-Encoding") ||
         iequals(name, "Upgrade");
}

}  // namespace

void ServedStream::attach(std::shared_ptr<http::RequestHandler> handler, http::Headers headers) {
  handler_ = std::move(handler);
  request_headers_ = headers;
}

void ServedStream::on_fields(http::Head* head, bool ends) {
  // Trailers are dropped, since they are no part of a request's identity.
  if (std::exchange(has_head_, true)) return;
  awaits_input_since_.reset();
  if (head == nullptr) return refuse(http::Fault::head_too_large);
  head->has_body = !ends;
  begin_request(std::move(*head));
}

void ServedStream::begin_request(http::Head&& head) {
  is_to_head_ = head.method == "HEAD";
  if (const auto fault = connection_.turned_away()) return refuse(*fault, {}, head.headers);
  const std::string_view flaw = h1::normalise_request(head);
  if (!flaw.empty()) return refuse(http::Fault::malformed, flaw, head.headers);
  Budget& budget = connection_.server().budget();
  const bool is_large = head.footprint() > Budget::allowance;
  if (budget.is_exhausted() || (is_large && !Budget::Share{budget}.may_be(head.footprint())))
    return refuse(http::Fault::out_of_memory, {}, head.headers);
  connection_.server().service().serve(*this, std::move(head));
}

void ServedStream::on_data(std::string_view piece) {
  if (!handler_) return;
  // The windows of all streams together are more than the budget.
  if (is_paused() && connection_.server().budget().is_exhausted())
    return refuse(http::Fault::out_of_memory, {}, request_headers_);
  received_in_period_ += piece.size();
  held_handler()->on_request_body(piece);
}

void ServedStream::on_end() {
  if (handler_) held_handler()->on_request_end();
  on_lull();
}

void ServedStream::on_lull() {
  if (handler_) held_handler()->flush_request();
}

void ServedStream::on_drained() {
  if (handler_) held_handler()->on_client_drained();
}

void ServedStream::on_closed(std::uint32_t /*error_code*/, std::string_view /*cause*/) {
  const auto handler = take_handler();
  if (!handler) return;
  handler->on_client_gone();
  connection_.count_orphan(handler);
}

std::shared_ptr<http::RequestHandler> ServedStream::take_handler() {
  if (handler_ && has_begun_answer()) handler_->on_answered(status_);
  request_headers_ = {};
  return std::exchange(handler_, nullptr);
}

void ServedStream::refuse(http::Fault fault, std::string_view flaw, http::Headers headers) {
  if (has_begun_answer()) {
    if (const auto handler = take_handler()) handler->on_client_gone();
    return connection_.reset(id_, NGHTTP2_CANCEL);
  }
  http::Service& service = connection_.server().service();
  const http::Answer refusal = service.refusal_for(fault, flaw, headers);
  if (const auto handler = take_handler()) {
    handler->on_answered(refusal.status);
    handler->on_client_gone();
  } else {
    service.on_refused(peer_address(), refusal);
  }
  send_answer(refusal);
}

bool ServedStream::head_is_overdue(TimePoint now) {
  if (has_head_) return false;
  if (!awaits_input_since_) awaits_input_since_ = now;
  return now - *awaits_input_since_ >= connection_.server().limits().header_timeout;
}

// A stream of messages may rest for as long as its handler allows, unless it is being collected.
bool ServedStream::may_be_silent() const {
  const std::string_view type = http::find_header(request_headers_, "content-type").value_or("");
  return pace_ == 1 && (has_begun_answer() || istarts_with(type, "application/grpc") ||
                        istarts_with(type, "application/connect+"));
}

void ServedStream::check_body(TimePoint now) {
  if (!handler_ || input_has_ended_) return;
  if (!awaits_input_since_ || received_in_period_ >= pace_ || is_paused() || may_be_silent()) {
    awaits_input_since_ = now;
    received_in_period_ = 0;
  } else if (now - *awaits_input_since_ >= connection_.server().limits().body_timeout) {
    refuse(http::Fault::too_slow, {}, request_headers_);
  }
}

void ServedStream::check_answer(TimePoint now, bool socket_is_full) {
  const bool has_moved = std::exchange(progress_at_check_, body_progress_) != body_progress_;
  const bool waits = answer_ == Answer::submitted && (unsent() > 0 || body_is_whole_);
  // If the socket is full, the connection watches the client read.
  if (!waits || has_moved || socket_is_full) return awaits_window_since_.reset();
  if (!awaits_window_since_) awaits_window_since_ = now;
  if (now - *awaits_window_since_ >= connection_.server().limits().body_timeout)
    refuse(http::Fault::too_slow);
}

void ServedStream::begin_head(int status, std::string_view /*reason*/) {
  status_ = status;
  has_date_ = false;
}

nghttp2_nv ServedStream::status_pair(std::array<char, 3>& digits) const {
  std::to_chars(digits.begin(), digits.end(), status_);
  return pair_of(":status", {digits.data(), digits.size()});
}

void ServedStream::add_header(std::string_view name, std::string_view value) {
  has_date_ |= iequals(name, "Date");
  if (!is_for_http1_only(name)) heads_.add(name, value);
}

void ServedStream::end_interim_head() {
  heads_.seal();
  std::array<char, 3> digits{};
  const nghttp2_nv status = status_pair(digits);
  nghttp2_submit_headers(connection_.get(), 0, id_, nullptr, &status, 1, nullptr);
  connection_.send_soon();
}

void ServedStream::end_head(std::optional<std::uint64_t> length) {
  if (!has_date_) heads_.add("date", http::current_date());
  length_ = length;
  answer_ = Answer::held;
}

void ServedStream::send_body(std::string_view piece) {
  if (!is_to_head_ && status_ != 204 && status_ != 304) append_body(piece);
}

void ServedStream::add_trailer(std::string_view name, std::string_view value) {
  if (!is_for_http1_only(name)) trailers_.add(name, value);
}

void ServedStream::submit_head() {
  answer_ = Answer::submitted;
  const bool is_all = body_is_whole_ && unsent() == 0 && trailers_.empty();
  // gRPC's clients would show a length to their callers as metadata.
  const bool needs_length = trailers_.empty() && status_ != 204 && (length_ != 0 || is_to_head_);
  if (length_ && needs_length) heads_.add("content-length", *length_);
  heads_.seal();
  std::array<char, 3> digits{};
  const nghttp2_nv status = status_pair(digits);
  if (nghttp2_submit_response(connection_.get(), id_, &status, 1,
                              is_all ? nullptr : body_source()) != 0) {
    connection_.reset(id_, NGHTTP2_INTERNAL_ERROR);
  }
}

void ServedStream::flush() {
  if (answer_ == Answer::held) submit_head();
  watch_drain();
  offer_body();
}

void ServedStream::end_answer() {
  body_is_whole_ = true;
  if (answer_ == Answer::held) submit_head();
  offer_body();
  take_handler();
}

void ServedStream::abort() {
  take_handler();
  connection_.reset(id_, NGHTTP2_INTERNAL_ERROR);
}

}  // namespace onceguard::h2
