#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <span>
#include <string>

#include "net/dial.hpp"
#include "net/input_buffer.hpp"
#include "net/loop_impl.hpp"
#include "net/stream.hpp"

namespace onceguard::net {

// The buffering and the lifetime that TCP and TLS streams share. The StreamPtr and each operation
// under way hold a reference.
class BufferedStream : public Stream {
 public:
  void start(Handler& handler) final;
  std::string_view input() const final { return input_.data(); }
  void consume(std::size_t size) final { input_.consume(size); }
  void pause_input() final { paused_ = true; }
  void resume_input() final;
  void flush() final;
  void flush_soon() final;
  std::size_t unsent() const final;
  std::uint64_t sent() const final { return sent_; }
  std::uint64_t taken() final;
  void reset_on_close() final;
  void end_output() final;
  bool is_quiet() final;
  std::string peer_address() const final;

 protected:
  BufferedStream(Loop::Impl& loop, Socket socket);

  // Each ends, later, in a call of the matching on_*.
  virtual void begin_read(std::span<char> space) = 0;
  virtual void begin_write(std::string_view bytes) = 0;
  // Sends what it can without waiting.
  virtual std::size_t write_now(std::string_view bytes, error_code& error) = 0;
  virtual void send_end() = 0;

  void on_read(error_code error, std::size_t size);
  void on_write(error_code error, std::size_t size);
  // Lets reads and writes begin, or fails the stream.
  void on_ready(error_code error);

  Socket& socket() { return socket_; }
  bool is_closed() const { return closed_; }

 private:
  friend class Turn;
  friend void intrusive_ptr_add_ref(BufferedStream* stream) { ++stream->references_; }
  friend void intrusive_ptr_release(BufferedStream* stream) {
    if (--stream->references_ == 0) delete stream;
  }

  void close() final;
  void run(Turn::Stage stage);
  void read_more();
  void write_more();
  void on_write_error(error_code error);
  void fail(error_code error);
  void fail_later(error_code error);

  Turn& turn_;
  Socket socket_;
  Handler* handler_ = nullptr;
  InputBuffer input_;
  // The output that a background write is working through.
  std::string writing_;
  std::size_t written_ = 0;
  std::uint64_t sent_ = 0;
  error_code write_error_;
  int references_ = 1;
  bool ready_ = false;
  bool closed_ = false;
  bool paused_ = false;
  // A read is under way, or waits for its stage.
  bool reading_ = false;
  bool input_ended_ = false;
  bool flushing_soon_ = false;
  bool ending_output_ = false;
};

StreamPtr make_tcp_stream(Loop::Impl& loop, Socket socket);
StreamPtr make_tls_server_stream(Loop::Impl& loop, Socket socket, TlsContextPtr tls);

// Begins the handshake. `done` gets an empty cause on success, and is not called once the stream
// has been released.
StreamPtr make_tls_client_stream(Loop::Impl& loop, Socket socket, TlsContextPtr tls,
                                 const std::string& host,
                                 std::function<void(std::string_view cause)> done);

}  // namespace onceguard::net
