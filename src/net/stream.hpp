#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace onceguard::net {

// A buffered TCP or TLS connection. Releasing its StreamPtr closes it at once and ends all calls to
// the handler; a handler may do that. No method of a stream calls the handler before it returns.
class Stream {
 public:
  class Handler {
   public:
    // input() has grown. What is left unconsumed stays for the next call.
    virtual void on_input() = 0;
    // The peer will send no more. Output is still possible.
    virtual void on_input_end() = 0;
    // Output that flush() could not send at once has all gone.
    virtual void on_drained() {}
    // Follows ask_for_output().
    virtual void on_output_due() {}
    // The connection is broken, and this is the last call.
    virtual void on_failure(std::string_view cause) = 0;

   protected:
    ~Handler() = default;
  };

  struct Closer {
    void operator()(Stream* stream) const { stream->close(); }
  };

  // Starts reading. Call it again to hand the stream to another handler.
  virtual void start(Handler& handler) = 0;

  // Valid until control returns to the loop.
  virtual std::string_view input() const = 0;
  virtual void consume(std::size_t size) = 0;
  // Back-pressure. What has been read already still arrives.
  virtual void pause_input() = 0;
  virtual void resume_input() = 0;
  // Keeps the whole loop from polling for this long, so that its next turn has more to do at once.
  virtual void gather_input(std::chrono::microseconds time) = 0;

  // Append to this, then flush.
  std::string& output() { return output_; }
  // Sends what the kernel takes now, and the rest in the background. If unsent() is then above
  // zero, on_drained or on_failure will follow.
  virtual void flush() = 0;
  // The same, but a small output waits for the end of this turn of the loop, and meanwhile counts
  // as neither sent nor unsent. Sending many at a time is cheaper.
  virtual void flush_soon() = 0;
  // Like flush_soon(), for a small output on an idle connection. If the peer has closed or sent
  // anything by then, the stream fails and leaves output() untouched. One poll checks all streams.
  virtual void flush_soon_if_quiet() = 0;
  // Has on_output_due called once at the end of this turn of the loop, so that all of the turn's
  // output can be made then.
  virtual void ask_for_output() = 0;
  virtual std::size_t unsent() const = 0;
  // All bytes that may have left this machine, or are on their way out.
  virtual std::uint64_t sent() const = 0;
  // All bytes that the peer has acknowledged.
  virtual std::uint64_t taken() = 0;
  // After on_input_end: what became of all output from this offset on.
  enum class Fate {
    may_have_been_read,
    // The peer closed without acknowledging any of it. Look again soon.
    undecided,
    // The peer then also reset the connection, which proves that nobody read the output.
    never_read,
  };
  virtual Fate fate_of_output(std::uint64_t from) = 0;
  // Makes the close a reset, which the peer cannot take for the end of the data.
  virtual void reset_on_close() = 0;
  // Flushes, then tells the peer that no more will come.
  virtual void end_output() = 0;

  // Asks the kernel whether the peer has neither closed nor sent anything.
  virtual bool is_quiet() = 0;
  // The same, going only by what the loop has seen.
  virtual bool seems_quiet() = 0;
  // Asks the kernel whether the peer has closed its sending side, even behind unread input.
  virtual bool peer_has_closed() = 0;
  // Of an accepted connection: the peer's IP address, with an IPv4-mapped one as plain IPv4.
  virtual std::string peer_address() const = 0;

  // Lets TLS negotiate HTTP/2. Call it before control returns to the loop for the first time.
  virtual void offer_http2() {}
  // After the handshake: whether both ends agreed on it.
  virtual bool chose_http2() const { return false; }

 protected:
  virtual ~Stream() = default;
  virtual void close() = 0;

  std::string output_;
};

using StreamPtr = std::unique_ptr<Stream, Stream::Closer>;

}  // namespace onceguard::net
