#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "http/channel.hpp"
#include "http/h1/delivery_probe.hpp"
#include "http/h1/parser.hpp"
#include "net/dial.hpp"

namespace onceguard::h1 {

// As net::dial, but the callback gets an HTTP/1.1 channel that reads heads of up to `head_limit`.
std::unique_ptr<net::Dial> connect(net::Loop& loop, const net::Endpoint& endpoint,
                                   const net::TlsContextPtr& tls, Duration timeout,
                                   std::size_t head_limit, http::ChannelCallback callback);

class UpstreamConnection final : public http::Channel,
                                 public std::enable_shared_from_this<UpstreamConnection>,
                                 private net::Stream::Handler {
 public:
  UpstreamConnection(net::Loop& loop, net::StreamPtr stream, std::size_t head_limit);

  void begin_head(User& user, std::string_view method, std::string_view target,
                  std::string_view authority) override;
  void add_header(std::string_view name, std::string_view value) override;
  void end_head(const Sending& sending, std::string body) override;
  void send_body(std::string_view piece) override;
  void end_body() override;
  void flush() override { stream_->flush_soon(); }
  void end_output() override { stream_->end_output(); }
  std::size_t backlog() const override { return stream_->unsent(); }
  void pause_answer(bool paused) override;
  void find_delivery(std::function<void(http::Delivery)> callback) override;
  void close() override;
  bool is_reusable() const override;
  bool is_open() override { return stream_ && stream_->is_quiet(); }
  bool seems_open() override { return stream_ && stream_->seems_quiet(); }

 private:
  void on_input() override;
  void on_input_end() override;
  void on_drained() override;
  void on_failure(std::string_view cause) override;

  bool read_step();
  bool has_sent() const { return stream_->sent() > sent_before_; }

  net::Loop& loop_;
  net::StreamPtr stream_;
  Parser parser_;
  std::unique_ptr<DeliveryProbe> probe_;
  User* user_ = nullptr;
  // Where this request begins in the stream's output.
  std::uint64_t sent_before_ = 0;
  int status_ = 0;
  bool has_had_input_ = false;
  bool wants_http2_ = false;
  bool keep_alive_ = false;
  bool sends_chunks_ = false;
  bool checks_open_ = false;
};

}  // namespace onceguard::h1
