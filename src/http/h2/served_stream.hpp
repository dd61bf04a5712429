#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "http/h2/client_connection.hpp"
#include "http/h2/stream.hpp"
#include "http/service.hpp"

namespace onceguard::h2 {

// One request from a client, and its answer.
class ServedStream final : public Stream, public http::IncomingStream {
 public:
  explicit ServedStream(ClientConnection& connection) : connection_(connection) {}

  // The connection calls these now and then. Each counts from the first call that finds it waiting.
  bool head_is_overdue(TimePoint now);
  void check_body(TimePoint now);
  void check_answer(TimePoint now, bool socket_is_full);

  void attach(std::shared_ptr<http::RequestHandler> handler, http::Headers headers) override;
  const std::string& peer_address() const override { return connection_.peer_address(); }
  bool has_begun_answer() const override { return answer_ != Answer::awaited; }
  bool client_has_closed() const override { return connection_.client_has_closed(); }
  void require_pace(std::size_t bytes) override { pace_ = bytes; }
  void pause_request(bool paused) override { pause_input(paused); }
  std::shared_ptr<void>& session() override { return kept_state_; }

  void begin_head(int status, std::string_view reason) override;
  void add_header(std::string_view name, std::string_view value) override;
  void end_interim_head() override;
  void end_head(std::optional<std::uint64_t> length) override;
  // No request in HTTP/2 asks for a tunnel.
  void end_head_and_tunnel() override { abort(); }
  void send_body(std::string_view piece) override;
  void flush() override;
  bool is_congested() const override { return unsent() >= http::congestion_threshold; }
  bool has_backlog() const override { return unsent() > 0; }
  void add_trailer(std::string_view name, std::string_view value) override;
  void end_answer() override;
  void send_answer(const http::Answer& answer) override { write_answer(answer, is_to_head_); }
  void abort() override;

 private:
  // The head is held until it is known whether anything follows it.
  enum class Answer { awaited, held, submitted };

  void on_fields(http::Head* head, bool ends) override;
  void on_data(std::string_view piece) override;
  void on_end() override;
  void on_lull() override;
  void on_drained() override;
  void on_closed(std::uint32_t error_code, std::string_view cause) override;

  void begin_request(http::Head&& head);
  // Answers with a refusal or, if an answer has begun, cuts that short.
  void refuse(http::Fault fault, std::string_view flaw = {}, http::Headers headers = {});
  bool may_be_silent() const;
  nghttp2_nv status_pair(std::array<char, 3>& digits) const;
  void submit_head();
  std::shared_ptr<http::RequestHandler> take_handler();
  // A call may detach the handler, which must outlive that call.
  std::shared_ptr<http::RequestHandler> held_handler() const { return handler_; }

  ClientConnection& connection_;
  std::shared_ptr<http::RequestHandler> handler_;
  std::shared_ptr<void> kept_state_;
  http::Headers request_headers_;
  bool has_head_ = false;
  bool is_to_head_ = false;
  std::size_t pace_ = 1;
  std::size_t received_in_period_ = 0;
  std::optional<TimePoint> awaits_input_since_;

  Answer answer_ = Answer::awaited;
  int status_ = 0;
  std::optional<std::uint64_t> length_;
  bool has_date_ = false;
  std::uint64_t progress_at_check_ = 0;
  std::optional<TimePoint> awaits_window_since_;
};

}  // namespace onceguard::h2
