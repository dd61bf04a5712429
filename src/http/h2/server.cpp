#include "http/h2/server.hpp"

#include <utility>

#include "http/h2/client_connection.hpp"

namespace onceguard::h2 {

Server::Server(h1::Server& first) : first_(first) {
  first.set_successor(*this);
}

Server::~Server() = default;

void Server::add(net::StreamPtr stream, std::shared_ptr<void> ticket,
                 std::optional<http::Fault> turned_away) {
  const auto connection =
      std::make_shared<ClientConnection>(*this, std::move(stream), std::move(ticket), turned_away);
  connections_.emplace(connection.get(), connection);
  connection->start();
}

void Server::drain() {
  for (const auto& [connection, owner] : connections_) connection->go_away();
}

}  // namespace onceguard::h2
