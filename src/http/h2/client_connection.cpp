#include "http/h2/client_connection.hpp"

#include <algorithm>
#include <utility>

#include "http/h2/served_stream.hpp"

namespace onceguard::h2 {
namespace {

// Requests that are on their way when the client is warned still get served.
constexpr Duration warning_time{500};

// Closing a socket that still gets data resets it, which can destroy an answer on its way. So the
// client has this long to close first.
constexpr Duration closing_time{1000};

constexpr int most_resets_at_once = 1000;
constexpr Duration time_per_reset{10};

// One look at all streams now and then is cheaper than a timer for each.
Duration time_between_checks(const http::ServerLimits& limits) {
  return std::min({Duration{1000}, limits.header_timeout / 8, limits.body_timeout / 8});
}

}  // namespace

ClientConnection::ClientConnection(Server& server, net::StreamPtr socket,
                                   std::shared_ptr<void> ticket,
                                   std::optional<http::Fault> turned_away)
    : Session(Role::server, std::move(socket), server.first_.limits().header_size),
      server_(server),
      peer_address_(socket_->peer_address()),
      ticket_(std::move(ticket)),
      turned_away_(turned_away),
      deadline_(server.first_.loop(), [this] { on_deadline(); }),
      unsent_share_(server.first_.budget()) {}

void ClientConnection::start() {
  on_input();
  if (server().is_draining()) go_away();
}

void ClientConnection::on_new_stream(std::int32_t id) {
  // The GOAWAY may not have left yet. It tells the client that no later stream has run.
  if (phase_ == Phase::going_away) return;
  if (streams().size() + orphans_.size() >= most_streams) forget_ended_orphans();
  if (streams().size() + orphans_.size() >= most_streams) return;
  add(id, std::make_shared<ServedStream>(*this));
  if (watch_ == Watch::idleness) watch_ = Watch::nothing;
  if (turned_away_ || !server().keeps_alive()) go_away();
}

void ClientConnection::on_peer_reset() {
  const TimePoint now = Clock::now();
  resets_end_ = std::max(resets_end_, now) + time_per_reset;
  if (resets_end_ - now > most_resets_at_once * time_per_reset && phase_ != Phase::going_away)
    send_last_goaway(NGHTTP2_ENHANCE_YOUR_CALM);
}

void ClientConnection::count_orphan(const std::shared_ptr<http::RequestHandler>& handler) {
  orphans_.emplace_back(handler);
}

void ClientConnection::forget_ended_orphans() {
  std::erase_if(orphans_, [](const auto& orphan) { return orphan.expired(); });
}

void ClientConnection::go_away() {
  if (phase_ != Phase::serving) return;
  phase_ = Phase::warned;
  nghttp2_submit_shutdown_notice(get());
  send_soon();
  deadline_.set(warning_time);
  watch_ = Watch::streams;
}

void ClientConnection::send_last_goaway(std::uint32_t error_code) {
  phase_ = Phase::going_away;
  nghttp2_submit_goaway(get(), 0, nghttp2_session_get_last_proc_stream_id(get()), error_code,
                        nullptr, 0);
  send_soon();
}

void ClientConnection::after_output() {
  unsent_share_.set(unsent_bodies() + socket_->unsent());
  set_deadline();
}

void ClientConnection::set_deadline() {
  const bool is_idle = phase_ == Phase::serving && streams().empty() && socket_->unsent() == 0;
  const Watch wanted = is_idle ? Watch::idleness : Watch::streams;
  if (std::exchange(watch_, wanted) == wanted) return;
  const http::ServerLimits& limits = server().limits();
  if (is_idle) taken_since_.reset();
  // A connection that is turned away is not counted, so it must not stay.
  const Duration idle_timeout = turned_away_ ? warning_time : limits.idle_timeout;
  deadline_.set(is_idle ? idle_timeout : time_between_checks(limits));
}

void ClientConnection::on_deadline() {
  const auto self = shared_from_this();
  const TimePoint now = Clock::now();
  if (has_stopped_reading(now)) return close();
  if (phase_ == Phase::closing)
    return socket_->unsent() > 0 ? deadline_.set(closing_time) : close();
  if (phase_ == Phase::warned) send_last_goaway(NGHTTP2_NO_ERROR);
  if (std::exchange(watch_, Watch::nothing) == Watch::idleness) return go_away();
  forget_ended_orphans();
  check_streams(now);
  if (!has_ended()) set_deadline();
}

bool ClientConnection::has_stopped_reading(TimePoint now) {
  if (socket_->unsent() == 0) {
    taken_since_.reset();
    return false;
  }
  const std::uint64_t taken = socket_->taken();
  if (std::exchange(taken_, taken) != taken || !taken_since_) taken_since_ = now;
  return now - *taken_since_ >= server().limits().body_timeout;
}

void ClientConnection::check_streams(TimePoint now) {
  // No check removes a stream, since that waits for nghttp2.
  bool is_stuck = false;
  for (const auto& [id, stream] : streams()) {
    auto& served = static_cast<ServedStream&>(*stream);
    is_stuck |= served.head_is_overdue(now);
    served.check_body(now);
    served.check_answer(now, /*socket_is_full=*/socket_->unsent() > 0);
  }
  // No other frame can come before the head's end.
  if (!is_stuck) return;
  nghttp2_session_terminate_session(get(), NGHTTP2_ENHANCE_YOUR_CALM);
  send_soon();
}

void ClientConnection::on_session_end(std::string_view cause, bool is_agreed) {
  if (!is_agreed) return close();
  phase_ = Phase::closing;
  end_streams(cause);
  socket_->end_output();
  deadline_.set(closing_time);
}

void ClientConnection::close() {
  phase_ = Phase::closing;
  deadline_.clear();
  end_streams({});
  socket_.reset();
  server_.connections_.erase(this);
}

}  // namespace onceguard::h2
