#include "http/h1/upstream_connection.hpp"

#include <utility>

#include "base/assert.hpp"
#include "base/text.hpp"
#include "http/h1/format.hpp"

namespace onceguard::h1 {
namespace {

// A server of HTTP/2 opens with a short SETTINGS frame, and runs nothing that lacks the preface.
bool opens_http2(std::string_view input) {
  constexpr std::string_view type_flags_and_stream{"\x04\0\0\0\0\0", 6};
  return input.size() > 3 && input.front() == '\0' &&
         input.substr(3).starts_with(type_flags_and_stream);
}

}  // namespace

std::unique_ptr<net::Dial> connect(net::Loop& loop, const net::Endpoint& endpoint,
                                   const net::TlsContextPtr& tls, Duration timeout,
                                   std::size_t head_limit, http::ChannelCallback callback) {
  auto on_dialled = [&loop, head_limit, callback = std::move(callback)](net::StreamPtr stream,
                                                                        std::string_view cause) {
    if (!stream) return callback(nullptr, cause);
    callback(std::make_shared<UpstreamConnection>(loop, std::move(stream), head_limit), {});
  };
  return net::dial(loop, endpoint, tls, timeout, std::move(on_dialled));
}

UpstreamConnection::UpstreamConnection(net::Loop& loop, net::StreamPtr stream,
                                       std::size_t head_limit)
    : loop_(loop), stream_(std::move(stream)), parser_(Parser::Kind::answer, head_limit) {
  stream_->start(*this);
}

void UpstreamConnection::begin_head(User& user, std::string_view method, std::string_view target,
                                    std::string_view authority) {
  ONCEGUARD_ASSERT(stream_->output().empty());
  user_ = &user;
  sent_before_ = stream_->sent();
  status_ = 0;
  parser_.expect_no_body(method == "HEAD");
  append(stream_->output(), {method, " ", target, " HTTP/1.1\r\n"});
  add_header("Host", authority);
}

void UpstreamConnection::add_header(std::string_view name, std::string_view value) {
  append_header(stream_->output(), name, value);
}

void UpstreamConnection::end_head(const Sending& sending, std::string body) {
  std::string& out = stream_->output();
  sends_chunks_ = !sending.is_whole && !sending.content_length;
  checks_open_ = sending.checks_open;
  if (sending.wants_tunnel || sending.is_last)
    add_header("Connection", sending.wants_tunnel ? "upgrade" : "close");
  if (sending.content_length) append_content_length(out, *sending.content_length);
  if (sends_chunks_) out += chunked_header;
  out += "\r\n";
  if (!sends_chunks_ && body.size() > http::congestion_threshold) {
    // Copying a large body would hold the loop up, so it becomes the output once the head has gone.
    stream_->flush();
    if (out.empty()) out.swap(body);
  }
  send_body(body);
  checks_open_ ? stream_->flush_soon_if_quiet() : flush();
}

void UpstreamConnection::send_body(std::string_view piece) {
  append_body(stream_->output(), piece, sends_chunks_);
}

void UpstreamConnection::end_body() {
  if (sends_chunks_) stream_->output() += last_chunk;
}

void UpstreamConnection::pause_answer(bool paused) {
  paused ? stream_->pause_input() : stream_->resume_input();
}

void UpstreamConnection::find_delivery(std::function<void(http::Delivery)> callback) {
  if (!has_sent() || wants_http2_) return callback(http::Delivery::not_sent);
  if (status_ != 0 || !stream_->input().empty() ||
      stream_->fate_of_output(sent_before_) == net::Stream::Fate::may_have_been_read) {
    return callback(http::Delivery::maybe_sent);
  }
  probe_ =
      std::make_unique<DeliveryProbe>(loop_, std::move(stream_), sent_before_, std::move(callback));
}

void UpstreamConnection::close() {
  user_ = nullptr;
  stream_.reset();
  probe_.reset();
}

bool UpstreamConnection::is_reusable() const {
  // After an early answer, the request's last bytes may still wait for the end of this turn.
  return keep_alive_ && stream_->input().empty() && stream_->output().empty() &&
         stream_->unsent() == 0;
}

void UpstreamConnection::on_input() {
  // Input on an idle connection answers no request.
  if (user_ == nullptr) return close();
  if (!std::exchange(has_had_input_, true) && opens_http2(stream_->input())) {
    wants_http2_ = true;
    return on_failure("it speaks only HTTP/2, as gRPC servers do; write h2c:// for http://");
  }
  const auto self = shared_from_this();
  while (user_ != nullptr && read_step()) {
  }
}

bool UpstreamConnection::read_step() {
  using Event = Parser::Event;
  const std::string_view input = stream_->input();
  const Parser::Step step =
      status_ != http::switching_protocols
          ? parser_.next(input)
          : Parser::Step{input.empty() ? Event::need_more : Event::body, input.size(), input};
  stream_->consume(step.consumed);
  switch (step.event) {
    case Event::head: {
      http::Head head = parser_.take_head();
      status_ = head.status;
      keep_alive_ = parser_.keeps_alive() && status_ != http::switching_protocols;
      user_->on_answer_head(std::move(head));
      return true;
    }
    case Event::body:
      user_->on_answer_body(step.body);
      return true;
    case Event::end:
      if (status_ < 200) return true;
      if (parser_.has_trailers()) user_->on_answer_trailers(parser_.take_head());
      // The connection may have another user by the time this returns.
      std::exchange(user_, nullptr)->on_answer_end();
      break;
    case Event::need_more:
      user_->flush_answer();
      break;
    case Event::malformed:
      on_failure(concat({"the answer is not valid HTTP/1.1: ", parser_.flaw()}));
      break;
    case Event::too_large:
      on_failure("the answer's header is over limits.header_size");
      break;
  }
  return false;
}

void UpstreamConnection::on_input_end() {
  keep_alive_ = false;
  if (user_ == nullptr || (status_ != http::switching_protocols && !parser_.ends_at_close())) {
    return on_failure("the upstream closed the connection");
  }
  const auto self = shared_from_this();
  std::exchange(user_, nullptr)->on_answer_end();
}

void UpstreamConnection::on_drained() {
  if (user_ != nullptr) user_->on_upstream_drained();
}

void UpstreamConnection::on_failure(std::string_view cause) {
  const auto self = shared_from_this();
  if (User* const user = std::exchange(user_, nullptr)) {
    const bool is_stale = checks_open_ && !has_sent() && !stream_->output().empty();
    is_stale ? user->on_stale() : user->on_upstream_failure(cause);
  }
  stream_.reset();
}

}  // namespace onceguard::h1
