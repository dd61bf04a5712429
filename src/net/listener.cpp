#include "net/listener.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>

#include "base/log.hpp"
#include "base/text.hpp"
#include "net/buffered_stream.hpp"

namespace onceguard::net {

using asio::ip::tcp;

class Listener::Impl : public std::enable_shared_from_this<Impl> {
 public:
  Impl(Loop& loop, const Endpoint& endpoint, Callback callback)
      : acceptor_(loop.impl().context.get_executor()),
        callback_(std::move(callback)),
        pause_(loop, [this] { shared_from_this()->accept_ready(); }) {
    try {
      tcp::resolver resolver{loop.impl().context};
      const auto found = resolver.resolve(endpoint.host, std::to_string(endpoint.port),
                                          tcp::resolver::numeric_service);
      const tcp::endpoint address = found.begin()->endpoint();
      acceptor_.open(address.protocol());
      acceptor_.set_option(tcp::acceptor::reuse_address{true});
      acceptor_.bind(address);
      acceptor_.listen();
      acceptor_.non_blocking(true);
    } catch (const boost::system::system_error& failure) {
      throw std::runtime_error(
          concat({"cannot listen on ", to_string(endpoint), ": ", failure.code().message()}));
    }
  }

  void wait() {
    acceptor_.async_wait(tcp::acceptor::wait_read, [self = shared_from_this()](error_code error) {
      if (!error && self->acceptor_.is_open()) self->accept_ready();
    });
  }

  void close() {
    pause_.clear();
    error_code ignored;
    acceptor_.close(ignored);
  }

  Endpoint endpoint() const {
    const tcp::endpoint local = acceptor_.local_endpoint();
    return {local.address().to_string(), local.port()};
  }

 private:
  void accept_ready() {
    constexpr int most_per_turn = 256;
    for (int count = 0; count < most_per_turn && acceptor_.is_open(); ++count) {
      const int descriptor = accept4(acceptor_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC);
      if (descriptor >= 0) {
        callback_(descriptor);
      } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        const std::string_view cause = std::strerror(errno);
        if (throttle_.allows()) log::error("cannot accept connections", {{"cause", cause}});
        return pause_.set(Duration{50});
      } else if (errno == EAGAIN) {
        break;
      }
    }
    wait();
  }

  asio::basic_socket_acceptor<tcp, Executor> acceptor_;
  Callback callback_;
  Deadline pause_;
  log::Throttle throttle_;
};

Listener::Listener(Loop& loop, const Endpoint& endpoint, Callback callback)
    : impl_(std::make_shared<Impl>(loop, endpoint, std::move(callback))) {
  impl_->wait();
}

Listener::~Listener() {
  impl_->close();
}

Endpoint Listener::endpoint() const {
  return impl_->endpoint();
}

StreamPtr adopt(Loop& loop, int descriptor, const TlsContextPtr& tls) {
  Socket socket{loop.impl().context.get_executor()};
  error_code error;
  // The protocol only matters for opening a socket, and this one is open.
  socket.assign(tcp::v4(), descriptor, error);
  if (error) {
    ::close(descriptor);
    return nullptr;
  }
  return tls ? make_tls_server_stream(loop.impl(), std::move(socket), tls)
             : make_tcp_stream(loop.impl(), std::move(socket));
}

}  // namespace onceguard::net
