#pragma once

#include <bitset>
#include <functional>
#include <span>
#include <string>

#include "net/input_buffer.hpp"
#include "net/loop_impl.hpp"
#include "net/stream.hpp"
#include "net/tls.hpp"

namespace onceguard::net {

// Gets an empty cause on success.
using OpenCallback = std::function<void(std::string_view cause)>;

// A TCP stream. A TLS stream overrides shake_hands, receive, send and send_end. It is
// reference-counted: the StreamPtr holds one reference, and so does each stage that it has joined.
class BufferedStream : public Stream, private Poller::Watcher {
 public:
  BufferedStream(Loop::Impl& loop, Descriptor socket);

  [[nodiscard]] bool open(OpenCallback on_open);
  void run(Stage stage);

  void start(Handler& handler) final;
  std::string_view input() const final { return input_.data(); }
  void consume(std::size_t size) final { input_.consume(size); }
  void pause_input() final { paused_ = true; }
  void resume_input() final;
  void gather_input(std::chrono::microseconds time) final;
  void flush() final;
  void flush_soon() final;
  void flush_soon_if_quiet() final;
  void ask_for_output() final;
  std::size_t unsent() const final;
  std::uint64_t sent() const final { return sent_; }
  std::uint64_t taken() final;
  Fate fate_of_output(std::uint64_t from) override;
  void reset_on_close() final;
  void end_output() final;
  bool is_quiet() final;
  bool seems_quiet() final;
  bool peer_has_closed() final;
  std::string peer_address() const final { return peer_address_; }
  void set_peer_address(std::string address) { peer_address_ = std::move(address); }

 protected:
  struct Step {
    enum Status {
      done,
      // Done, and another try would block.
      exhausted,
      // Nothing was done. The socket's next event is the time to try again.
      blocked,
      ended,
      failed,
    };

    Status status = done;
    std::size_t size = 0;
    std::string cause;
  };

  virtual Step shake_hands() { return {}; }
  virtual Step receive(std::span<char> space);
  virtual Step send(std::string_view bytes);
  virtual Step send_end();

  int socket() const { return socket_.get(); }

 private:
  friend void intrusive_ptr_add_ref(BufferedStream* stream) { ++stream->references_; }
  friend void intrusive_ptr_release(BufferedStream* stream) {
    if (--stream->references_ == 0) delete stream;
  }

  void on_events(std::uint32_t events) final;
  void close() final;
  void join(Stage stage);
  void advance_opening();
  void read();
  void read_again_if_due();
  bool has_no_news() const;
  void write_more();
  std::size_t write(std::string_view bytes);
  void fail(const std::string& cause);
  void close_socket();

  Loop::Impl& loop_;
  Descriptor socket_;
  Handler* handler_ = nullptr;
  OpenCallback on_open_;
  InputBuffer input_;
  // Output that the kernel would not take at once.
  std::string writing_;
  std::size_t written_ = 0;
  std::uint64_t sent_ = 0;
  std::string write_error_;
  std::string peer_address_;
  int references_ = 1;
  std::bitset<stage_count> joined_;
  bool ready_ = false;
  bool paused_ = false;
  bool may_read_ = false;
  // Read until the socket would block. Usually a short read shows that it is empty.
  bool reads_to_the_end_ = false;
  bool input_ended_ = false;
  bool flushing_soon_ = false;
  bool output_is_due_ = false;
  bool needs_quiet_ = false;
  bool ending_output_ = false;
  bool owes_drained_ = false;
};

// With a null `host`, it is the server's end.
BufferedStream* new_tls_stream(Loop::Impl& loop, Descriptor socket, const TlsContext& tls,
                               const char* host);

// Takes a non-blocking socket: an accepted one, or with `host` and `on_open` one that is still
// connecting. The callback follows the handshake, unless the stream has been released. Null, with
// errno set, if the loop refuses the socket.
StreamPtr make_stream(Loop::Impl& loop, Descriptor socket, const TlsContextPtr& tls,
                      const char* host = nullptr, OpenCallback on_open = nullptr);

}  // namespace onceguard::net
