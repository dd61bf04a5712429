#include "http/h2/upstream_connection.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "http/h2/upstream_channel.hpp"

namespace onceguard::h2 {

UpstreamConnection::UpstreamConnection(net::Loop& loop, net::StreamPtr socket,
                                       const Connector::Options& options, OpenCallback on_open)
    : Session(Role::client, std::move(socket), options.head_limit),
      scheme_(options.tls ? "https" : "http"),
      idle_timeout_(options.idle_timeout),
      on_open_(std::move(on_open)),
      silence_(loop, [this] { on_silence(); }) {
  silence_.set(options.connect_timeout);
}

bool UpstreamConnection::is_retired() const {
  return is_retired_ || has_ended() || nghttp2_session_check_request_allowed(get()) == 0;
}

bool UpstreamConnection::has_room() const {
  const std::size_t allowed =
      nghttp2_session_get_remote_settings(get(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  return streams().size() < std::min(allowed, most_streams) && !is_silent_ && !is_retired();
}

http::ChannelPtr UpstreamConnection::make_channel() {
  return std::make_shared<UpstreamChannel>(
      std::static_pointer_cast<UpstreamConnection>(shared_from_this()));
}

// Servers take many resets for an attack, and end the connection with all its requests. Netty does
// so at 200 in 30 seconds.
void UpstreamConnection::cancel(std::int32_t id) {
  constexpr int most_cancellations = 100;
  reset(id, NGHTTP2_CANCEL);
  if (++cancellations_ == most_cancellations) retire();
}

void UpstreamConnection::after_input() {
  if (!has_settings_) return;
  is_silent_ = false;
  silence_.set(idle_timeout_);
  if (!on_open_) return;
  has_room() ? std::exchange(on_open_, nullptr)({}) : close("it takes no requests");
}

// The loop may not have seen yet that the upstream closed an idle connection, and a request that is
// written after that has an unknown outcome.
void UpstreamConnection::before_output() {
  if (std::exchange(has_new_request_, false) && was_idle_ && socket_->peer_has_closed())
    close("the upstream closed the idle connection");
}

void UpstreamConnection::after_output() {
  was_idle_ = streams().empty();
  if (!was_idle_ || !(is_silent_ || is_retired_)) return;
  if (socket_->unsent() > 0) return close({});
  nghttp2_session_terminate_session(get(), NGHTTP2_NO_ERROR);
  send_soon();
}

void UpstreamConnection::on_silence() {
  const auto self = shared_from_this();
  if (on_open_) return close("timed out");
  is_silent_ = true;
  send_soon();
}

void UpstreamConnection::on_session_end(std::string_view cause, bool /*is_agreed*/) {
  close(cause);
}

void UpstreamConnection::close(std::string_view cause) {
  silence_.clear();
  end_streams(cause);
  // `cause` may be the socket's.
  const net::StreamPtr closed_last = std::move(socket_);
  if (!on_open_) return;
  std::exchange(on_open_,
                nullptr)(concat({has_settings_ ? "" : "it does not answer in HTTP/2: ", cause}));
}

}  // namespace onceguard::h2
