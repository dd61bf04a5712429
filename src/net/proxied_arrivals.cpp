#include "net/proxied_arrivals.hpp"

#include <array>

#include "base/log.hpp"
#include "net/listener.hpp"
#include "net/loop_impl.hpp"
#include "net/proxy_header.hpp"

namespace onceguard::net {

class ProxiedArrivals::Arrival final : public std::enable_shared_from_this<Arrival>,
                                       private Poller::Watcher {
 public:
  Arrival(ProxiedArrivals& owner, Descriptor socket)
      : owner_(owner), socket_(std::move(socket)), deadline_(owner.loop_, [this] { leave(); }) {}

  ~Arrival() {
    if (socket_) poller().remove(socket_.get());
  }

  void start(Duration timeout) {
    if (!poller().add(socket_.get(), EPOLLIN, *this)) return;
    deadline_.set(timeout);
    place_ = owner_.waiting_.insert(owner_.waiting_.end(), shared_from_this());
  }

 private:
  Poller& poller() { return owner_.loop_.impl().poller; }
  void leave() { owner_.waiting_.erase(place_); }

  void on_events(std::uint32_t /*events*/) override {
    owner_.loop_.post([weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->read_header();
    });
  }

  // It only peeks until the header is whole, since what follows that must stay in the socket.
  void read_header() {
    std::array<char, ProxyHeader::longest> bytes;
    const ssize_t size = recv(socket_.get(), bytes.data(), bytes.size(), MSG_PEEK);
    if (size < 0 && errno == EAGAIN) return;
    if (size <= 0) return leave();
    ProxyHeader header = parse_proxy_header({bytes.data(), static_cast<std::size_t>(size)});
    if (header.state == ProxyHeader::State::partial) return;
    leave();
    if (header.state == ProxyHeader::State::invalid) return complain();
    if (recv(socket_.get(), bytes.data(), header.size, 0) != static_cast<ssize_t>(header.size))
      return;
    poller().remove(socket_.get());
    owner_.callback_(std::move(socket_), std::move(header.source));
  }

  void complain() const {
    static log::Throttle throttle;
    throttle.warn("a trusted proxy sent no valid PROXY header, which `proxy_protocol` asks for",
                  {{"peer", peer_address_of(socket_.get())}});
  }

  ProxiedArrivals& owner_;
  Descriptor socket_;
  Deadline deadline_;
  std::list<std::shared_ptr<Arrival>>::iterator place_;
};

void ProxiedArrivals::add(Descriptor socket, Duration timeout) {
  std::make_shared<Arrival>(*this, std::move(socket))->start(timeout);
}

}  // namespace onceguard::net
