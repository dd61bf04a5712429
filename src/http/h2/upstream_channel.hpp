#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "http/channel.hpp"
#include "http/h2/stream.hpp"
#include "http/h2/upstream_connection.hpp"

namespace onceguard::h2 {

// One request to an upstream, and its answer. It is not used twice, since a new one costs little.
class UpstreamChannel final : public Stream,
                              public http::Channel,
                              public std::enable_shared_from_this<UpstreamChannel> {
 public:
  explicit UpstreamChannel(std::shared_ptr<UpstreamConnection> connection)
      : connection_(std::move(connection)) {}

  void begin_head(User& user, std::string_view method, std::string_view target,
                  std::string_view authority) override;
  void add_header(std::string_view name, std::string_view value) override {
    heads_.add(name, value);
  }
  void end_head(const Sending& sending, std::string body) override;
  void send_body(std::string_view piece) override;
  void end_body() override { body_is_whole_ = true; }
  void flush() override;
  // It carries no tunnel.
  void end_output() override {}
  std::size_t backlog() const override;
  void pause_answer(bool paused) override { pause_input(paused); }
  void find_delivery(std::function<void(http::Delivery)> callback) override { callback(delivery_); }
  void close() override;
  bool is_multiplexed() const override { return true; }
  bool is_reusable() const override { return false; }
  bool is_open() override { return false; }
  bool seems_open() override { return false; }

 private:
  void on_fields(http::Head* head, bool ends) override;
  void on_data(std::string_view piece) override { user_->on_answer_body(piece); }
  void on_end() override;
  void on_lull() override { user_->flush_answer(); }
  void on_head_leaving() override { delivery_ = http::Delivery::maybe_sent; }
  void on_drained() override { user_->on_upstream_drained(); }
  void on_closed(std::uint32_t error_code, std::string_view cause) override;
  void fail(std::string_view cause);

  // Null once the channel has been closed.
  std::shared_ptr<UpstreamConnection> connection_;
  User* user_ = nullptr;
  std::string method_;
  http::Delivery delivery_ = http::Delivery::not_sent;
  // Of the last head that came.
  int status_ = 0;
};

}  // namespace onceguard::h2
