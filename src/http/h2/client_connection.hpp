#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/budget.hpp"
#include "http/h2/server.hpp"
#include "http/h2/session.hpp"
#include "http/service.hpp"
#include "net/loop.hpp"

namespace onceguard::h2 {

// One client's connection: how many streams it may have, its time-outs, and its orderly end.
class ClientConnection final : public Session {
 public:
  ClientConnection(Server& server, net::StreamPtr socket, std::shared_ptr<void> ticket,
                   std::optional<http::Fault> turned_away);

  void start();
  // Asks the client to open no more streams, and closes when those that it has are answered.
  void go_away();

  h1::Server& server() const { return server_.first_; }
  const std::string& peer_address() const { return peer_address_; }
  bool client_has_closed() const { return !socket_ || socket_->peer_has_closed(); }
  // Set if the connection is over a limit, so that each request is refused.
  std::optional<http::Fault> turned_away() const { return turned_away_; }
  // Work that goes on after its stream was reset still counts as a stream. Otherwise a client could
  // start any amount of it at no cost.
  void count_orphan(const std::shared_ptr<http::RequestHandler>& handler);

 private:
  enum class Phase { serving, warned, going_away, closing };
  // What the deadline is set for.
  enum class Watch { nothing, idleness, streams };

  void on_new_stream(std::int32_t id) override;
  void on_peer_reset() override;
  void after_output() override;
  void on_session_end(std::string_view cause, bool is_agreed) override;

  void forget_ended_orphans();
  void set_deadline();
  void on_deadline();
  void send_last_goaway(std::uint32_t error_code);
  bool has_stopped_reading(TimePoint now);
  void check_streams(TimePoint now);
  void close();

  Server& server_;
  std::string peer_address_;
  // Counts against the limits on connections until this one ends.
  std::shared_ptr<void> ticket_;
  std::optional<http::Fault> turned_away_;
  net::Deadline deadline_;
  Budget::Share unsent_share_;
  std::vector<std::weak_ptr<http::RequestHandler>> orphans_;
  // When the resets so far would have ended, had they come at the allowed rate.
  TimePoint resets_end_{};
  Phase phase_ = Phase::serving;
  Watch watch_ = Watch::nothing;
  // While the client has output to read: how much it had acknowledged, and since when.
  std::uint64_t taken_ = 0;
  std::optional<TimePoint> taken_since_;
};

}  // namespace onceguard::h2
