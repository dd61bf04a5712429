#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "http/head.hpp"
#include "http/streams.hpp"

namespace onceguard::http {

inline constexpr int switching_protocols = 101;

// Carries one request at a time to an upstream, in any version of HTTP. In HTTP/1 it is a whole
// connection, and in HTTP/2 a part of one. A request is begin_head, add_header..., end_head, and
// then send_body... and end_body if more of its body follows.
class Channel {
 public:
  class User {
   public:
    // Also called for each 1xx. After a 101, the body is the raw bytes until the channel ends.
    virtual void on_answer_head(Head&& head) = 0;
    virtual void on_answer_body(std::string_view piece) = 0;
    virtual void flush_answer() {}
    virtual void on_upstream_drained() {}
    virtual void on_answer_trailers(Head&& /*trailers*/) {}
    // Each of these four is the last call.
    virtual void on_answer_end() = 0;
    virtual void on_upstream_failure(std::string_view cause) = 0;
    // Only with Sending::checks_open: the channel was closed, and none of the request was sent.
    virtual void on_stale() {}
    // Only from a multiplexed channel: it is certain that the upstream did not act on the request,
    // so it may be sent again. `body` is all that the channel was given of it.
    virtual void on_declined(std::string&& /*body*/, std::string_view cause) {
      on_upstream_failure(cause);
    }

   protected:
    ~User() = default;
  };

  struct Sending {
    std::optional<std::uint64_t> content_length;
    bool is_whole = true;
    bool wants_tunnel = false;
    // The channel will not be used again. If the upstream is the one to close it, no port of this
    // machine waits in TIME_WAIT.
    bool is_last = false;
    // Checks that the channel is still open just before the request leaves. That is cheaper than
    // is_open(), but only for a head and a body that are each below `largest_checked`.
    bool checks_open = false;
  };
  static constexpr std::size_t largest_checked = 4 << 10;

  virtual ~Channel() = default;

  virtual void begin_head(User& user, std::string_view method, std::string_view target,
                          std::string_view authority) = 0;
  virtual void add_header(std::string_view name, std::string_view value) = 0;
  // `body` is as much of it as there is so far.
  virtual void end_head(const Sending& sending, std::string body) = 0;
  virtual void send_body(std::string_view piece) = 0;
  virtual void end_body() = 0;
  virtual void flush() = 0;
  // Tells the upstream that no more will come through a tunnel.
  virtual void end_output() = 0;
  // The bytes that were flushed and have not gone yet.
  virtual std::size_t backlog() const = 0;
  virtual void pause_answer(bool paused) = 0;
  // Call it in on_upstream_failure, and afterwards only close(). The callback may run before this
  // returns, and may destroy the channel.
  virtual void find_delivery(std::function<void(Delivery)> callback) = 0;
  // Ends the channel and all its calls.
  virtual void close() = 0;

  // Whether other channels share its connection. Then it needs no Sending::checks_open.
  virtual bool is_multiplexed() const { return false; }
  // After an answer's end: whether another request may follow.
  virtual bool is_reusable() const = 0;
  // Whether an idle channel can take a request. This asks the kernel, since the loop may not have
  // seen a close yet, and a request that is written after a close has an unknown outcome.
  virtual bool is_open() = 0;
  // The same, going only by what the loop has seen.
  virtual bool seems_open() = 0;
};

using ChannelPtr = std::shared_ptr<Channel>;
// Gets a new channel, or null and the cause.
using ChannelCallback = std::function<void(ChannelPtr channel, std::string_view cause)>;

}  // namespace onceguard::http
