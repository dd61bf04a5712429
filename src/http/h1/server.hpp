#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "base/budget.hpp"
#include "http/service.hpp"
#include "net/loop.hpp"
#include "net/stream.hpp"

// HTTP/1.1 on a connection: parsing, framing and time-outs. It knows nothing of claims.
namespace onceguard::h1 {

class ClientConnection;

// The client connections of one loop. Destroy it only once the loop has stopped.
class Server {
 public:
  // Serves the connections that turn out to speak HTTP/2.
  class Successor {
   public:
    // The stream's input is unread. With `turned_away`, each request is to be refused.
    virtual void add(net::StreamPtr stream, std::shared_ptr<void> ticket,
                     std::optional<http::Fault> turned_away) = 0;
    virtual void drain() = 0;
    virtual bool empty() const = 0;

   protected:
    ~Successor() = default;
  };

  Server(net::Loop& loop, http::Service& service, Budget& budget);
  ~Server();

  void set_limits(const http::ServerLimits& limits) { limits_ = limits; }
  // Without one, it speaks only HTTP/1.
  void set_successor(Successor& successor) { successor_ = &successor; }

  // `ticket` is released when the connection ends.
  void add(net::StreamPtr stream, std::shared_ptr<void> ticket);
  // Refuses a connection over the limit. It is not counted while it closes, or refused connections
  // could fill the limit and keep everybody out.
  void turn_away(net::StreamPtr stream, http::Fault why);
  // Each answer from now on ends its connection.
  void stop_keep_alive() { keeps_alive_ = false; }
  // Closes each connection as soon as it has no request under way.
  void drain();
  bool empty() const { return connections_.empty() && (!successor_ || successor_->empty()); }

  net::Loop& loop() const { return loop_; }
  http::Service& service() const { return service_; }
  Budget& budget() const { return budget_; }
  const http::ServerLimits& limits() const { return limits_; }
  bool keeps_alive() const { return keeps_alive_; }
  bool is_draining() const { return draining_; }

 private:
  friend class ClientConnection;

  ClientConnection& make_connection(net::StreamPtr stream);
  void retire(ClientConnection& connection);

  net::Loop& loop_;
  http::Service& service_;
  Budget& budget_;
  http::ServerLimits limits_;
  Successor* successor_ = nullptr;
  bool keeps_alive_ = true;
  bool draining_ = false;
  std::unordered_map<ClientConnection*, std::unique_ptr<ClientConnection>> connections_;
};

}  // namespace onceguard::h1
