#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "http/channel.hpp"
#include "http/h2/connector.hpp"
#include "http/h2/session.hpp"
#include "net/loop.hpp"

namespace onceguard::h2 {

// One connection to an upstream. Its channels keep it alive while they are in use.
class UpstreamConnection final : public Session {
 public:
  // Gets an empty cause once the upstream has shown that it speaks HTTP/2.
  using OpenCallback = std::function<void(std::string_view cause)>;

  UpstreamConnection(net::Loop& loop, net::StreamPtr socket, const Connector::Options& options,
                     OpenCallback on_open);

  bool has_room() const;
  // Whether it will never have room again.
  bool is_retired() const;
  void retire() { is_retired_ = true; }
  // Begin its request before control returns to the loop.
  http::ChannelPtr make_channel();

  std::string_view scheme() const { return scheme_; }
  void note_request() { has_new_request_ = true; }
  void cancel(std::int32_t id);

 private:
  void on_settings() override { has_settings_ = true; }
  void after_input() override;
  void before_output() override;
  void after_output() override;
  void on_session_end(std::string_view cause, bool is_agreed) override;

  void on_silence();
  void close(std::string_view cause);

  std::string_view scheme_;
  Duration idle_timeout_;
  OpenCallback on_open_;
  net::Deadline silence_;
  int cancellations_ = 0;
  bool has_settings_ = false;
  bool is_retired_ = false;
  // Nothing has come for idle_timeout. The upstream may be slow, but it may also be gone, and then
  // each further request would hold a key. A new connection finds that out at no risk.
  bool is_silent_ = false;
  bool has_new_request_ = false;
  // Whether no stream was open at the end of the last write.
  bool was_idle_ = false;
};

}  // namespace onceguard::h2
