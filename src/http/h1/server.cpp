#include "http/h1/server.hpp"

#include "http/h1/client_connection.hpp"

namespace onceguard::h1 {

Server::Server(net::Loop& loop, http::Service& service, Budget& budget)
    : loop_(loop), service_(service), budget_(budget) {}

Server::~Server() = default;

ClientConnection& Server::make_connection(net::StreamPtr stream) {
  auto connection = std::make_unique<ClientConnection>(*this, std::move(stream));
  ClientConnection* const key = connection.get();
  connections_.emplace(key, std::move(connection));
  return *key;
}

void Server::add(net::StreamPtr stream, std::shared_ptr<void> ticket) {
  if (successor_ != nullptr) stream->offer_http2();
  make_connection(std::move(stream)).ticket_ = std::move(ticket);
}

void Server::turn_away(net::StreamPtr stream, http::Fault why) {
  make_connection(std::move(stream)).turn_away(why);
}

void Server::drain() {
  stop_keep_alive();
  draining_ = true;
  for (const auto& [connection, owner] : connections_) connection->drain();
  if (successor_ != nullptr) successor_->drain();
}

// The connection is destroyed later, because its methods may still be on the stack.
void Server::retire(ClientConnection& connection) {
  loop_.post([this, &connection] { connections_.erase(&connection); });
}

}  // namespace onceguard::h1
