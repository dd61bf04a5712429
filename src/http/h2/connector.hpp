#pragma once

#include <array>
#include <cstddef>
#include <list>
#include <memory>
#include <string_view>
#include <vector>

#include "http/channel.hpp"
#include "net/dial.hpp"

namespace onceguard::h2 {

class UpstreamConnection;

// Opens one loop's channels to one upstream, in the version of HTTP that it speaks. Channels may
// outlive it.
class Connector {
 public:
  struct Options {
    net::Endpoint endpoint;
    // With TLS the version is negotiated. Without, it is HTTP/2 only if `is_h2c`.
    net::TlsContextPtr tls;
    bool is_h2c = false;
    Duration connect_timeout;
    Duration idle_timeout;
    std::size_t head_limit = 0;
  };

  // Whom a request may share a connection with. An upstream may end a whole connection because of
  // what happens on one stream, and each guarded request on it would then hold its key.
  enum class Sharing { with_unguarded, with_guarded, alone, alone_in_http1 };

  Connector(net::Loop& loop, Options options);
  ~Connector();

  // A channel on an HTTP/2 connection that has room, or null. Use it at once.
  http::ChannelPtr share(Sharing sharing);
  // The callback never runs before this returns. Requests that may share wait for one connection.
  std::unique_ptr<net::Dial> connect(Sharing sharing, http::ChannelCallback callback);

 private:
  class Opening;
  class Waiter;

  struct Group {
    std::vector<std::shared_ptr<UpstreamConnection>> connections;
    std::list<Waiter*> waiters;
    std::unique_ptr<Opening> opening;
  };

  Group* group_for(Sharing sharing);
  void open_for(Group& group);
  void serve_waiters(Group& group, std::shared_ptr<UpstreamConnection> connection);
  void fall_back(Group& group, http::ChannelPtr first);
  std::unique_ptr<net::Dial> connect_in_http1(http::ChannelCallback callback);

  net::Loop& loop_;
  Options options_;
  bool speaks_http2_;
  // Indexed by Sharing.
  std::array<Group, 2> groups_;
};

}  // namespace onceguard::h2
