#include "http/h2/stream.hpp"

#include <utility>

#include "http/h2/session.hpp"
#include "http/streams.hpp"

namespace onceguard::h2 {

nghttp2_nv Stream::pair_of(std::string_view name, std::string_view value) {
  const auto bytes_of = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes_of(name), bytes_of(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

const nghttp2_data_provider* Stream::body_source() {
  static constexpr nghttp2_data_provider source{
      .read_callback = [](nghttp2_session*, std::int32_t id, std::uint8_t* space, std::size_t size,
                          std::uint32_t* flags, nghttp2_data_source*, void* session) -> ssize_t {
        Stream* const stream = static_cast<Session*>(session)->find(id);
        // A stream that has left its session is about to be reset.
        if (stream == nullptr) return NGHTTP2_ERR_DEFERRED;
        return stream->take_body({space, size}, *flags);
      }};
  return &source;
}

void Stream::adopt_body(std::string body) {
  body_ = std::move(body);
  session_->unsent_bodies_ += body_.size();
}

void Stream::append_body(std::string_view piece) {
  body_ += piece;
  session_->unsent_bodies_ += piece.size();
}

void Stream::offer_body() {
  if (std::exchange(is_deferred_, false)) nghttp2_session_resume_data(session_->get(), id_);
  session_->send_soon();
}

ssize_t Stream::take_body(std::span<std::uint8_t> space, std::uint32_t& flags) {
  const std::size_t size =
      body_.copy(reinterpret_cast<char*>(space.data()), space.size(), body_taken_);
  body_taken_ += size;
  body_progress_ += size;
  session_->unsent_bodies_ -= size;
  forget_sent_body();
  if (unsent() > 0) return static_cast<ssize_t>(size);

  if (std::exchange(owes_drained_, false)) session_->drained_.push_back(id_);
  if (!body_is_whole_) {
    is_deferred_ = size == 0;
    return is_deferred_ ? ssize_t{NGHTTP2_ERR_DEFERRED} : static_cast<ssize_t>(size);
  }
  flags |= NGHTTP2_DATA_FLAG_EOF;
  if (!trailers_.empty()) {
    flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    trailers_.seal();
    if (nghttp2_submit_trailer(session_->get(), id_, nullptr, 0) != 0)
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }
  return static_cast<ssize_t>(size);
}

void Stream::forget_sent_body() {
  keeps_body_ = keeps_body_ && body_taken_ <= http::congestion_threshold;
  // Waiting until half has gone moves each byte only once on average.
  if (keeps_body_ || body_taken_ < unsent()) return;
  body_.erase(0, std::exchange(body_taken_, 0));
  // A quiet stream should hold no large buffer.
  constexpr std::size_t kept_capacity = 4 << 10;
  if (body_.capacity() > kept_capacity + 4 * body_.size()) body_.shrink_to_fit();
}

void Stream::pause_input(bool paused) {
  if (std::exchange(is_paused_, paused) && !paused) refill_window();
}

void Stream::refill_window() {
  if (session_ == nullptr || is_paused_ || window_used_ == 0) return;
  nghttp2_session_consume_stream(session_->get(), id_, std::exchange(window_used_, 0));
  session_->send_soon();
}

}  // namespace onceguard::h2
