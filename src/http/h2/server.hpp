#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "http/h1/server.hpp"

// HTTP/2 on a connection, by nghttp2: streams, flow control and time-outs. It knows nothing of
// claims.
namespace onceguard::h2 {

class ClientConnection;

// Takes over those connections of an HTTP/1 server that turn out to speak HTTP/2. It has that
// server's service and limits, and drains with it. Destroy it only once the loop has stopped.
class Server final : private h1::Server::Successor {
 public:
  explicit Server(h1::Server& first);
  ~Server();

 private:
  friend class ClientConnection;

  void add(net::StreamPtr stream, std::shared_ptr<void> ticket,
           std::optional<http::Fault> turned_away) override;
  void drain() override;
  bool empty() const override { return connections_.empty(); }

  h1::Server& first_;
  std::unordered_map<ClientConnection*, std::shared_ptr<ClientConnection>> connections_;
};

}  // namespace onceguard::h2
