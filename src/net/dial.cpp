#include "net/dial.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "net/buffered_stream.hpp"

namespace onceguard::net {
namespace {

using asio::ip::tcp;

constexpr Duration name_life = std::chrono::seconds{5};

class Attempt : public std::enable_shared_from_this<Attempt> {
 public:
  Attempt(Loop& loop, Endpoint endpoint, TlsContextPtr tls, Duration timeout, DialCallback callback)
      : loop_(loop.impl()),
        endpoint_(std::move(endpoint)),
        tls_(std::move(tls)),
        callback_(std::move(callback)),
        socket_(loop_.context.get_executor()),
        give_up_at_(Clock::now() + timeout),
        deadline_(loop, [this] { shared_from_this()->on_deadline(); }) {
    deadline_.set(timeout);
  }

  void start() {
    error_code not_an_address;
    const auto address = asio::ip::make_address(endpoint_.host, not_an_address);
    const auto known = loop_.known_names.find(endpoint_.host);
    if (!not_an_address) {
      addresses_ = {address};
    } else if (known != loop_.known_names.end() && known->second.expires_at > Clock::now()) {
      addresses_ = known->second.addresses;
    } else {
      return resolve();
    }
    connect_next();
  }

  void cancel() {
    callback_ = nullptr;
    deadline_.clear();
    resolver_.reset();
    stream_.reset();
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  void resolve() {
    resolver_.emplace(loop_.context.get_executor());
    resolver_->async_resolve(
        endpoint_.host, "", tcp::resolver::flags{},
        [self = shared_from_this()](error_code error, const tcp::resolver::results_type& results) {
          if (!self->callback_) return;
          if (error) return self->fail(concat({"cannot resolve the name: ", error.message()}));
          for (const auto& result : results)
            self->addresses_.push_back(result.endpoint().address());
          self->loop_.known_names[self->endpoint_.host] = {self->addresses_,
                                                           Clock::now() + name_life};
          self->connect_next();
        });
  }

  void connect_next() {
    // An address that does not answer leaves time for the others.
    const auto addresses_left = static_cast<int>(addresses_.size() - tried_);
    deadline_.set(std::chrono::ceil<Duration>(give_up_at_ - Clock::now()) / addresses_left);
    error_code ignored;
    socket_.close(ignored);
    const tcp::endpoint next{addresses_[tried_++], endpoint_.port};
    socket_.async_connect(next, [self = shared_from_this(), turn = tried_](error_code error) {
      if (self->callback_ && turn == self->tried_) self->on_connect(error);
    });
    fcntl(socket_.native_handle(), F_SETFD, FD_CLOEXEC);
  }

  void on_connect(error_code error) {
    if (error) return tried_ < addresses_.size() ? connect_next() : fail(error.message());
    if (!tls_) return finish(make_tcp_stream(loop_, std::move(socket_)), {});
    deadline_.set(std::chrono::ceil<Duration>(give_up_at_ - Clock::now()));
    stream_ = make_tls_client_stream(loop_, std::move(socket_), tls_, endpoint_.host,
                                     [this](std::string_view cause) {
                                       const auto self = shared_from_this();
                                       cause.empty() ? finish(std::move(stream_), {}) : fail(cause);
                                     });
  }

  void on_deadline() {
    if (!stream_ && tried_ < addresses_.size()) return connect_next();
    fail("timed out connecting");
  }

  void fail(std::string_view cause) {
    loop_.known_names.erase(endpoint_.host);
    finish(nullptr, cause);
  }

  void finish(StreamPtr stream, std::string_view cause) {
    const DialCallback callback = std::exchange(callback_, nullptr);
    cancel();
    callback(std::move(stream), cause);
  }

  Loop::Impl& loop_;
  Endpoint endpoint_;
  TlsContextPtr tls_;
  DialCallback callback_;
  std::optional<asio::ip::basic_resolver<tcp, Executor>> resolver_;
  std::vector<asio::ip::address> addresses_;
  std::size_t tried_ = 0;
  Socket socket_;
  // Set during the TLS handshake.
  StreamPtr stream_;
  TimePoint give_up_at_;
  Deadline deadline_;
};

class CancelOnDestruction final : public Dial {
 public:
  explicit CancelOnDestruction(std::shared_ptr<Attempt> attempt) : attempt_(std::move(attempt)) {}
  ~CancelOnDestruction() override { attempt_->cancel(); }

 private:
  std::shared_ptr<Attempt> attempt_;
};

}  // namespace

std::unique_ptr<Dial> dial(Loop& loop, const Endpoint& endpoint, TlsContextPtr tls,
                           Duration timeout, DialCallback callback) {
  auto attempt =
      std::make_shared<Attempt>(loop, endpoint, std::move(tls), timeout, std::move(callback));
  attempt->start();
  return std::make_unique<CancelOnDestruction>(std::move(attempt));
}

}  // namespace onceguard::net
