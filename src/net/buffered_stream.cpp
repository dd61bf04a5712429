#include "net/buffered_stream.hpp"

#include <boost/asio/post.hpp>

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <utility>

namespace onceguard::net {
namespace {

// An idle connection keeps no more output space than this.
constexpr std::size_t kept_capacity = 16 << 10;

void empty(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > kept_capacity) buffer.shrink_to_fit();
}

class TcpStream final : public BufferedStream {
 public:
  TcpStream(Loop::Impl& loop, Socket connected) : BufferedStream(loop, std::move(connected)) {
    on_ready({});
  }

 private:
  void begin_read(std::span<char> space) override {
    socket().async_read_some(
        asio::buffer(space.data(), space.size()),
        [self = boost::intrusive_ptr{this}](error_code error, std::size_t size) {
          self->on_read(error, size);
        });
  }

  void begin_write(std::string_view bytes) override {
    socket().async_write_some(asio::buffer(bytes), [self = boost::intrusive_ptr{this}](
                                                       error_code error, std::size_t size) {
      self->on_write(error, size);
    });
  }

  std::size_t write_now(std::string_view bytes, error_code& error) override {
    const std::size_t size = socket().write_some(asio::buffer(bytes), error);
    if (error == asio::error::would_block) error.clear();
    return size;
  }

  void send_end() override {
    error_code ignored;
    socket().shutdown(Socket::shutdown_send, ignored);
  }
};

}  // namespace

BufferedStream::BufferedStream(Loop::Impl& loop, Socket socket)
    : turn_(loop.turn), socket_(std::move(socket)) {
  // A socket that refuses these is broken, which its first read reports.
  error_code ignored;
  socket_.set_option(asio::ip::tcp::no_delay{true}, ignored);
  socket_.non_blocking(true, ignored);
}

void BufferedStream::start(Handler& handler) {
  handler_ = &handler;
  resume_input();
}

void BufferedStream::resume_input() {
  paused_ = false;
  // Later, since a read may move the input, to which the caller can still hold a view.
  if (!closed_ && !std::exchange(reading_, true)) turn_.add(Turn::read, *this);
}

void BufferedStream::run(Turn::Stage stage) {
  if (closed_) return;
  if (stage == Turn::handle_input) {
    handler_->on_input();
    turn_.add(Turn::read, *this);
  } else if (stage == Turn::read) {
    reading_ = false;
    read_more();
  } else if (flushing_soon_) {
    flush();
  }
}

void BufferedStream::on_ready(error_code error) {
  if (error) return fail(error);
  ready_ = true;
  read_more();
  flush();
}

void BufferedStream::read_more() {
  if (!ready_ || closed_ || paused_ || reading_ || input_ended_ || handler_ == nullptr) return;
  reading_ = true;
  begin_read(input_.prepare());
}

void BufferedStream::on_read(error_code error, std::size_t size) {
  if (closed_) return;
  if (error) {
    reading_ = false;
    input_ended_ = true;
    if (error != asio::error::eof) return fail(error);
    if (write_error_) fail_later(write_error_);
    return handler_->on_input_end();
  }
  input_.commit(size);
  turn_.add(Turn::handle_input, *this);
}

void BufferedStream::flush_soon() {
  if (output_.empty() || output_.size() > kept_capacity || !writing_.empty()) return flush();
  if (!std::exchange(flushing_soon_, true)) turn_.add(Turn::flush, *this);
}

std::size_t BufferedStream::unsent() const {
  return flushing_soon_ ? 0 : output_.size() + writing_.size() - written_;
}

void BufferedStream::flush() {
  flushing_soon_ = false;
  if (closed_ || write_error_) return output_.clear();
  if (!ready_ || !writing_.empty()) return;
  if (!output_.empty()) {
    error_code error;
    written_ = write_now(output_, error);
    if (error) return on_write_error(error);
    sent_ += written_;
    if (written_ < output_.size()) {
      sent_ += output_.size() - written_;
      writing_.swap(output_);
      return write_more();
    }
    written_ = 0;
    empty(output_);
  }
  if (std::exchange(ending_output_, false)) send_end();
}

void BufferedStream::write_more() {
  begin_write(std::string_view{writing_}.substr(written_));
}

void BufferedStream::on_write(error_code error, std::size_t size) {
  if (closed_) return;
  if (error) return on_write_error(error);
  written_ += size;
  if (written_ < writing_.size()) return write_more();
  written_ = 0;
  empty(writing_);
  flush();
  if (unsent() == 0 && !write_error_ && handler_ != nullptr) handler_->on_drained();
}

// A peer may answer and close before it has read everything. Its answer is still there to be read,
// so the failure is reported after it.
void BufferedStream::on_write_error(error_code error) {
  write_error_ = error;
  output_.clear();
  writing_.clear();
  written_ = 0;
  if (input_ended_) return fail_later(error);
  resume_input();
}

std::uint64_t BufferedStream::taken() {
  // The kernel's buffer can hold minutes of a slow reader's data, so progress shows there first.
  int unacknowledged = 0;
  ioctl(socket_.native_handle(), TIOCOUTQ, &unacknowledged);
  const std::uint64_t handed_over = sent_ - (writing_.size() - written_);
  return handed_over - std::min<std::uint64_t>(handed_over, unacknowledged);
}

void BufferedStream::reset_on_close() {
  error_code ignored;
  socket_.set_option(Socket::linger{true, 0}, ignored);
}

void BufferedStream::end_output() {
  ending_output_ = true;
  flush();
}

void BufferedStream::fail_later(error_code error) {
  asio::post(socket_.get_executor(),
             [self = boost::intrusive_ptr{this}, error] { self->fail(error); });
}

void BufferedStream::fail(error_code error) {
  if (std::exchange(closed_, true)) return;
  error_code ignored;
  socket_.close(ignored);
  if (handler_ != nullptr) handler_->on_failure(error.message());
}

void BufferedStream::close() {
  closed_ = true;
  error_code ignored;
  socket_.close(ignored);
  intrusive_ptr_release(this);
}

bool BufferedStream::is_quiet() {
  char byte = 0;
  return !closed_ && !input_ended_ && !write_error_ && input_.data().empty() &&
         recv(socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

std::string BufferedStream::peer_address() const {
  error_code error;
  const asio::ip::address address = socket_.remote_endpoint(error).address();
  if (address.is_v6() && address.to_v6().is_v4_mapped()) {
    return make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string();
  }
  return error ? std::string{} : address.to_string();
}

StreamPtr make_tcp_stream(Loop::Impl& loop, Socket socket) {
  return StreamPtr{new TcpStream{loop, std::move(socket)}};
}

}  // namespace onceguard::net
