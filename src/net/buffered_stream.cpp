#include "net/buffered_stream.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <utility>

#include "base/assert.hpp"

namespace onceguard::net {
namespace {

// An idle connection keeps no more output space than this.
constexpr std::size_t kept_capacity = 16 << 10;

// After one of these, a short read does not show that the socket is empty: a read stops at urgent
// data, and the peer's close may follow the last bytes.
constexpr std::uint32_t unusual_events = EPOLLPRI | EPOLLRDHUP | EPOLLHUP | EPOLLERR;

void empty(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > kept_capacity) buffer.shrink_to_fit();
}

}  // namespace

BufferedStream::BufferedStream(Loop::Impl& loop, Descriptor socket)
    : loop_(loop), socket_(std::move(socket)) {
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

BufferedStream::Step BufferedStream::receive(std::span<char> space) {
  const ssize_t result = recv(socket(), space.data(), space.size(), 0);
  if (result < 0)
    return errno == EAGAIN ? Step{Step::blocked} : Step{Step::failed, 0, error_text()};
  const auto size = static_cast<std::size_t>(result);
  if (size == 0) return {Step::ended};
  return {size < space.size() && !reads_to_the_end_ ? Step::exhausted : Step::done, size};
}

BufferedStream::Step BufferedStream::send(std::string_view bytes) {
  const ssize_t result = ::send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (result >= 0) return {Step::done, static_cast<std::size_t>(result)};
  return errno == EAGAIN ? Step{Step::blocked} : Step{Step::failed, 0, error_text()};
}

BufferedStream::Step BufferedStream::send_end() {
  shutdown(socket(), SHUT_WR);
  return {};
}

bool BufferedStream::open(OpenCallback on_open) {
  on_open_ = std::move(on_open);
  return loop_.poller.add(socket(), EPOLLIN | EPOLLOUT | unusual_events, *this);
}

void BufferedStream::on_events(std::uint32_t events) {
  may_read_ = true;
  reads_to_the_end_ = reads_to_the_end_ || (events & unusual_events) != 0;
  join(receiving);
  if (owes_drained_ || ending_output_) join(sending);
}

void BufferedStream::join(Stage stage) {
  if (joined_[stage]) return;
  joined_[stage] = true;
  loop_.staged[stage].emplace_back(this);
}

void BufferedStream::run(Stage stage) {
  joined_[stage] = false;
  if (!socket_) return;
  if (stage == receiving) return ready_ ? read() : advance_opening();
  if (stage == sending) {
    write_more();
    if (socket_ && std::exchange(output_is_due_, false)) handler_->on_output_due();
    return;
  }
  handler_->on_input();
  if (!may_read_) input_.release_if_empty();
  read_again_if_due();
}

void BufferedStream::advance_opening() {
  if (!may_read_) return;
  int error = 0;
  socklen_t size = sizeof error;
  if (on_open_) getsockopt(socket(), SOL_SOCKET, SO_ERROR, &error, &size);
  const Step step = error == 0 ? shake_hands() : Step{Step::failed, 0, error_text(error)};
  if (step.status == Step::blocked) return;
  ready_ = step.status == Step::done;
  if (on_open_) return std::exchange(on_open_, nullptr)(step.cause);
  ready_ ? read() : fail(step.cause);
}

void BufferedStream::start(Handler& handler) {
  handler_ = &handler;
  resume_input();
}

void BufferedStream::resume_input() {
  paused_ = false;
  read_again_if_due();
}

void BufferedStream::gather_input(std::chrono::microseconds time) {
  loop_.gathers_until = std::max(loop_.gathers_until, Clock::now() + time);
}

void BufferedStream::read_again_if_due() {
  if (socket_ && (input_ended_ ? !write_error_.empty() : may_read_ && !paused_)) join(receiving);
}

void BufferedStream::read() {
  if (input_ended_ && !write_error_.empty()) return fail(write_error_);
  // With needs_quiet_, input cannot answer output that has not left. The sending stage checks for
  // it.
  if (input_ended_ || paused_ || needs_quiet_ || handler_ == nullptr) return;
  const Step step = receive(input_.prepare());
  may_read_ = step.status == Step::done;
  if (step.size > 0) {
    input_.commit(step.size);
    return join(handling);
  }
  input_.release_if_empty();
  if (step.status == Step::failed) return fail(step.cause);
  if (step.status != Step::ended) return;
  input_ended_ = true;
  read_again_if_due();
  handler_->on_input_end();
}

void BufferedStream::flush_soon() {
  if (output_.empty() || output_.size() > kept_capacity || owes_drained_) return flush();
  flushing_soon_ = true;
  join(sending);
}

void BufferedStream::flush_soon_if_quiet() {
  ONCEGUARD_ASSERT(!output_.empty() && output_.size() <= kept_capacity && !owes_drained_);
  needs_quiet_ = loop_.looks_before_sending = true;
  flush_soon();
}

void BufferedStream::ask_for_output() {
  output_is_due_ = true;
  join(sending);
}

std::size_t BufferedStream::unsent() const {
  return flushing_soon_ ? 0 : output_.size() + writing_.size() - written_;
}

void BufferedStream::flush() {
  flushing_soon_ = false;
  if (!socket_ || !write_error_.empty()) return output_.clear();
  if (ready_ && writing_.empty()) {
    const std::size_t size = write(output_);
    sent_ += write_error_.empty() ? output_.size() : size;
    if (size < output_.size() && write_error_.empty()) {
      writing_.swap(output_);
      written_ = size;
    } else {
      empty(output_);
      if (ending_output_) ending_output_ = send_end().status == Step::blocked;
    }
  }
  owes_drained_ = owes_drained_ || unsent() > 0;
}

void BufferedStream::write_more() {
  if (std::exchange(needs_quiet_, false) && !(loop_.has_seen_all ? seems_quiet() : is_quiet()))
    return fail("the peer closed the idle connection");
  if (!writing_.empty()) {
    written_ += write(std::string_view{writing_}.substr(written_));
    if (written_ < writing_.size() && write_error_.empty()) return;
    written_ = 0;
    empty(writing_);
  } else if (!flushing_soon_ && !owes_drained_ && !ending_output_) {
    return;
  }
  flush();
  if (unsent() == 0 && std::exchange(owes_drained_, false) && handler_ != nullptr) {
    handler_->on_drained();
  }
}

// Returns how much the kernel took.
std::size_t BufferedStream::write(std::string_view bytes) {
  std::size_t size = 0;
  Step step;
  while (size < bytes.size() && (step = send(bytes.substr(size))).status == Step::done) {
    size += step.size;
  }
  if (step.status != Step::done && step.status != Step::blocked) {
    // A peer may answer and close before it has read everything. Its answer is still there to be
    // read, so the failure is reported after it.
    write_error_ = std::move(step.cause);
    owes_drained_ = false;
    may_read_ = reads_to_the_end_ = true;
    resume_input();
  }
  return size;
}

std::uint64_t BufferedStream::taken() {
  // A slow reader may take minutes to empty the kernel's buffer, so ask the kernel for progress.
  int unacknowledged = 0;
  ioctl(socket(), TIOCOUTQ, &unacknowledged);
  const std::uint64_t handed_over = sent_ - (writing_.size() - written_);
  return handed_over - std::min<std::uint64_t>(handed_over, unacknowledged);
}

// A reset alone proves nothing, since a peer may read, act and reset before its kernel acknowledges
// a byte. But a FIN acknowledges all that had arrived, so later bytes were never read.
Stream::Fate BufferedStream::fate_of_output(std::uint64_t from) {
  tcp_info info{};
  socklen_t size = sizeof info;
  // Read the state before taken(), or an acknowledgement between the two could be missed.
  if (!socket_ || !input_ended_ || getsockopt(socket(), IPPROTO_TCP, TCP_INFO, &info, &size) != 0 ||
      taken() > from) {
    return Fate::may_have_been_read;
  }
  return info.tcpi_state == TCP_CLOSE ? Fate::never_read : Fate::undecided;
}

void BufferedStream::reset_on_close() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void BufferedStream::end_output() {
  ending_output_ = true;
  flush();
}

void BufferedStream::fail(const std::string& cause) {
  close_socket();
  if (handler_ != nullptr) handler_->on_failure(cause);
}

void BufferedStream::close_socket() {
  if (socket_) loop_.poller.remove(socket());
  socket_ = Descriptor{};
}

void BufferedStream::close() {
  close_socket();
  intrusive_ptr_release(this);
}

bool BufferedStream::has_no_news() const {
  return socket_ && !input_ended_ && write_error_.empty() && input_.data().empty();
}

bool BufferedStream::is_quiet() {
  char byte = 0;
  return has_no_news() && recv(socket(), &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;
}

bool BufferedStream::seems_quiet() {
  return may_read_ ? is_quiet() : has_no_news();
}

bool BufferedStream::peer_has_closed() {
  pollfd watched{.fd = socket(), .events = POLLRDHUP};
  return !socket_ || input_ended_ || poll(&watched, 1, 0) > 0;
}

StreamPtr make_stream(Loop::Impl& loop, Descriptor socket, const TlsContextPtr& tls,
                      const char* host, OpenCallback on_open) {
  BufferedStream* const stream = tls ? new_tls_stream(loop, std::move(socket), *tls, host)
                                     : new BufferedStream{loop, std::move(socket)};
  StreamPtr owner{stream};
  return stream->open(std::move(on_open)) ? std::move(owner) : nullptr;
}

}  // namespace onceguard::net
