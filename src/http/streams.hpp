#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/message.hpp"

// The two sides of one request in a proxy, in any version of HTTP.
namespace onceguard::http {

// With this much unsent on one side, the other side is not read.
inline constexpr std::size_t congestion_threshold = 64 << 10;

struct AnswerHead {
  int status = 0;
  std::string_view reason;
  Headers headers;
  // What Content-Length says, even where no body follows.
  std::optional<std::uint64_t> content_length;
  bool has_body = false;
};

// Where the answer goes: begin_head, add_header..., end_head, send_body..., add_trailer... and
// end_answer. A 1xx ends with end_interim_head instead. The stream must not be used after
// end_answer, send_answer or abort. In HTTP/2, an answer with no body, no trailers and no flush()
// is one frame, which gRPC calls "trailers-only".
class ClientStream {
 public:
  virtual void begin_head(int status, std::string_view reason) = 0;
  virtual void add_header(std::string_view name, std::string_view value) = 0;
  virtual void end_interim_head() = 0;
  // `length` is the body's, if it is known; for HEAD and 304, of the body that is not sent.
  virtual void end_head(std::optional<std::uint64_t> length) = 0;
  virtual void send_body(std::string_view piece) = 0;
  virtual void flush() = 0;
  // Whether the client reads more slowly than it is sent to. The sender is told when it has
  // drained.
  virtual bool is_congested() const = 0;
  // Whether any flushed output is still unsent. The sender is told when that has drained, too.
  virtual bool has_backlog() const { return is_congested(); }
  // HTTP/1 carries trailers only if end_head was given no length.
  virtual void add_trailer(std::string_view /*name*/, std::string_view /*value*/) {}
  virtual void end_answer() = 0;

  virtual void send_answer(const Answer& answer) = 0;
  // Cuts the answer short, in a way that the client notices.
  virtual void abort() = 0;

 protected:
  ~ClientStream() = default;
};

// Whether the upstream can have read any of a request.
enum class Delivery { not_sent, maybe_sent };

// Where the request goes. It is sent at most once.
class UpstreamStream {
 public:
  class Handler {
   public:
    // The request has a connection, and is on its way.
    virtual void on_sending() {}
    // There is room for more of the request's body.
    virtual void on_upstream_drained() {}
    // The views of a 1xx last for the call; those of the final head, as long as the stream.
    virtual void on_interim(const AnswerHead& head) = 0;
    virtual void on_answer_head(const AnswerHead& head) = 0;
    virtual void on_answer_body(std::string_view piece) = 0;
    // All input that has arrived has been delivered. Never called between the last piece and the
    // end.
    virtual void flush_answer() = 0;
    // Only if there are any, and just before the end. The views last as long as the stream.
    virtual void on_answer_trailers(Headers /*trailers*/) {}
    // Each of these two is the last call.
    virtual void on_answer_end() = 0;
    virtual void on_upstream_failure(Delivery delivery) = 0;

   protected:
    ~Handler() = default;
  };

  // What the upstream is told about a request's record.
  struct Stamp {
    std::string_view record_id;
    // Zero for a request without a claim.
    std::uint64_t attempt = 0;
    std::string attempt_id;
  };

  virtual void send(Handler& handler, Stamp stamp) = 0;
  // It is not_sent only while the request waits for a connection.
  virtual Delivery delivery() const = 0;
  // Whether it waits because the upstream is at its limit of connections.
  virtual bool is_queued() const { return false; }
  virtual void pause_answer(bool paused) = 0;
  // Ends the calls to the handler. What has not been sent never will be.
  virtual void cancel() = 0;

 protected:
  ~UpstreamStream() = default;
};

}  // namespace onceguard::http
