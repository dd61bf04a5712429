#include "http/h2/upstream_channel.hpp"

#include <new>

#include "base/budget.hpp"
#include "base/text.hpp"

namespace onceguard::h2 {

void UpstreamChannel::begin_head(User& user, std::string_view method, std::string_view target,
                                 std::string_view authority) {
  user_ = &user;
  method_ = method;
  heads_.add(":scheme", connection_->scheme());
  heads_.add(":authority", authority);
  heads_.add(":path", target);
}

void UpstreamChannel::end_head(const Sending& sending, std::string body) {
  if (sending.content_length) heads_.add("content-length", *sending.content_length);
  body_is_whole_ = sending.is_whole;
  keeps_body_ = true;
  heads_.seal();
  const nghttp2_nv method = pair_of(":method", method_);
  const std::int32_t id =
      nghttp2_submit_request(connection_->get(), nullptr, &method, 1,
                             body_is_whole_ && body.empty() ? nullptr : body_source(), nullptr);
  // The connection had room, so nothing else can be wrong.
  if (id < 0) throw std::bad_alloc{};
  connection_->add(id, shared_from_this());
  connection_->note_request();
  adopt_body(std::move(body));
  flush();
}

void UpstreamChannel::send_body(std::string_view piece) {
  if (session_ != nullptr) append_body(piece);
}

void UpstreamChannel::flush() {
  if (session_ == nullptr) return;
  if (backlog() > 0) watch_drain();
  offer_body();
}

// A little is not worth reporting, since it nearly always leaves in this turn of the loop.
std::size_t UpstreamChannel::backlog() const {
  return unsent() > Budget::allowance ? unsent() : 0;
}

void UpstreamChannel::close() {
  user_ = nullptr;
  const auto connection = std::exchange(connection_, nullptr);
  if (session_ == nullptr) return;
  const bool is_complete =
      input_has_ended_ && nghttp2_session_get_stream_local_close(connection->get(), id_) != 0;
  // A head that is still queued is dropped by this.
  if (!is_complete) connection->cancel(id_);
  connection->remove(*this);
}

void UpstreamChannel::fail(std::string_view cause) {
  User& user = *user_;
  close();
  user.on_upstream_failure(cause);
}

void UpstreamChannel::on_fields(http::Head* head, bool ends) {
  if (head == nullptr) return fail("the answer's header is over limits.header_size");
  if (status_ >= 200) return user_->on_answer_trailers(std::move(*head));
  if (head->status < 100) return fail("the answer has a bad status");
  status_ = head->status;
  head->has_body = !ends && method_ != "HEAD" && status_ >= 200 && status_ != 204 && status_ != 304;
  user_->on_answer_head(std::move(*head));
}

void UpstreamChannel::on_end() {
  User& user = *user_;
  close();
  user.on_answer_end();
}

// nghttp2 also reports a stream above a GOAWAY's last id as refused. No other reset proves
// anything.
void UpstreamChannel::on_closed(std::uint32_t error_code, std::string_view cause) {
  const bool is_refused = error_code == NGHTTP2_REFUSED_STREAM && status_ == 0;
  if (is_refused) {
    delivery_ = http::Delivery::not_sent;
    connection_->retire();
  }
  const std::string reset = concat({"the stream was reset: ", nghttp2_http2_strerror(error_code)});
  if (cause.empty()) cause = reset;
  if (delivery_ == http::Delivery::maybe_sent || !keeps_body_) return fail(cause);
  User& user = *user_;
  close();
  user.on_declined(std::move(body_), cause);
}

}  // namespace onceguard::h2
