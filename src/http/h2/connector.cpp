#include "http/h2/connector.hpp"

#include <functional>
#include <string>
#include <utility>

#include "http/h1/upstream_connection.hpp"
#include "http/h2/upstream_connection.hpp"

namespace onceguard::h2 {

// Dials, and waits for the upstream's settings. So no request is sent to a server that speaks only
// HTTP/1, or past the number of streams that it allows.
class Connector::Opening final : public net::Dial {
 public:
  // One of the three is set.
  struct Result {
    std::shared_ptr<UpstreamConnection> http2;
    http::ChannelPtr http1;
    std::string cause;
  };

  // The callback may destroy this.
  Opening(net::Loop& loop, const Options& options, std::function<void(Result)> callback)
      : loop_(loop),
        options_(options),
        callback_(std::move(callback)),
        dial_(net::dial(loop, options.endpoint, options.tls, options.connect_timeout,
                        std::bind_front(&Opening::on_dialled, this), /*offers_http2=*/true)) {}

 private:
  void on_dialled(net::StreamPtr socket, std::string_view cause) {
    if (!socket) return end({.cause = std::string{cause}});
    if (options_.tls && !socket->chose_http2()) {
      return end({.http1 = std::make_shared<h1::UpstreamConnection>(loop_, std::move(socket),
                                                                    options_.head_limit)});
    }
    connection_ = std::make_shared<UpstreamConnection>(loop_, std::move(socket), options_,
                                                       std::bind_front(&Opening::on_open, this));
  }

  void on_open(std::string_view cause) {
    end(cause.empty() ? Result{.http2 = connection_} : Result{.cause = std::string{cause}});
  }

  void end(Result result) { std::exchange(callback_, nullptr)(std::move(result)); }

  net::Loop& loop_;
  Options options_;
  std::function<void(Result)> callback_;
  std::unique_ptr<net::Dial> dial_;
  std::shared_ptr<UpstreamConnection> connection_;
};

// A request's place in the queue for a shared connection.
class Connector::Waiter final : public net::Dial {
 public:
  Waiter(std::list<Waiter*>& queue, http::ChannelCallback callback)
      : queue_(&queue), place_(queue.insert(queue.end(), this)), callback_(std::move(callback)) {}
  ~Waiter() override { leave(); }

  // Calling the result may destroy this.
  http::ChannelCallback leave() {
    if (queue_ != nullptr) std::exchange(queue_, nullptr)->erase(place_);
    return std::exchange(callback_, nullptr);
  }

  // Set if the upstream turned out to speak HTTP/1.
  std::unique_ptr<net::Dial> own_dial;

 private:
  std::list<Waiter*>* queue_;
  std::list<Waiter*>::iterator place_;
  http::ChannelCallback callback_;
};

Connector::Connector(net::Loop& loop, Options options)
    : loop_(loop), options_(std::move(options)), speaks_http2_(options_.tls || options_.is_h2c) {}

Connector::~Connector() {
  for (Group& group : groups_) {
    while (!group.waiters.empty()) group.waiters.front()->leave();
  }
}

Connector::Group* Connector::group_for(Sharing sharing) {
  const auto index = static_cast<std::size_t>(sharing);
  return speaks_http2_ && index < groups_.size() ? &groups_[index] : nullptr;
}

http::ChannelPtr Connector::share(Sharing sharing) {
  Group* const group = group_for(sharing);
  if (group == nullptr) return nullptr;
  for (const auto& connection : group->connections) {
    if (connection->has_room()) return connection->make_channel();
  }
  return nullptr;
}

std::unique_ptr<net::Dial> Connector::connect(Sharing sharing, http::ChannelCallback callback) {
  if (Group* const group = group_for(sharing)) {
    auto waiter = std::make_unique<Waiter>(group->waiters, std::move(callback));
    open_for(*group);
    return waiter;
  }
  if (!speaks_http2_ || sharing == Sharing::alone_in_http1)
    return connect_in_http1(std::move(callback));
  return std::make_unique<Opening>(loop_, options_,
                                   [callback = std::move(callback)](const Opening::Result& result) {
                                     if (!result.http2) return callback(result.http1, result.cause);
                                     result.http2->retire();
                                     callback(result.http2->make_channel(), {});
                                   });
}

std::unique_ptr<net::Dial> Connector::connect_in_http1(http::ChannelCallback callback) {
  return h1::connect(loop_, options_.endpoint, options_.tls, options_.connect_timeout,
                     options_.head_limit, std::move(callback));
}

void Connector::open_for(Group& group) {
  if (group.opening || group.waiters.empty()) return;
  std::erase_if(group.connections, [](const auto& one) { return one->is_retired(); });
  group.opening =
      std::make_unique<Opening>(loop_, options_, [this, &group](Opening::Result result) {
        // It stays in place meanwhile, so that no callback starts another.
        if (result.http2) {
          serve_waiters(group, std::move(result.http2));
        } else if (result.http1) {
          fall_back(group, std::move(result.http1));
        } else {
          while (!group.waiters.empty()) group.waiters.front()->leave()(nullptr, result.cause);
        }
        group.opening.reset();
        open_for(group);
      });
}

void Connector::serve_waiters(Group& group, std::shared_ptr<UpstreamConnection> connection) {
  group.connections.push_back(std::move(connection));
  for (const auto& one : std::vector{group.connections}) {
    while (!group.waiters.empty() && one->has_room())
      group.waiters.front()->leave()(one->make_channel(), {});
  }
}

// The upstream is not asked again until a reload.
void Connector::fall_back(Group& group, http::ChannelPtr first) {
  speaks_http2_ = false;
  if (!group.waiters.empty()) group.waiters.front()->leave()(std::move(first), {});
  while (!group.waiters.empty()) {
    Waiter& waiter = *group.waiters.front();
    waiter.own_dial = connect_in_http1(waiter.leave());
  }
}

}  // namespace onceguard::h2
