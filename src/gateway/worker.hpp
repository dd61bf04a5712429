#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include "core/claims.hpp"
#include "gateway/exchange.hpp"
#include "gateway/generation.hpp"
#include "net/loop.hpp"
#include "wire/server.hpp"

namespace onceguard::gateway {

using ConfigPtr = std::shared_ptr<const config::Config>;

// What the loops of a gateway share.
struct Shared {
  // Called once on each loop.
  std::function<std::unique_ptr<core::Store>(net::Loop&)> open_store;
  core::WaitingRoom& waiting_room;
  request::Observer& observer;
  wire::Budget budget;
  std::atomic<std::size_t> connections{0};
};

// All that one loop serves with: its own clients, upstream connections and store connection. Make
// and use it on that loop's thread.
class Worker final : private wire::Service {
 public:
  Worker(net::Loop& loop, Shared& shared, ConfigPtr config);
  ~Worker();

  void accept(int descriptor);
  void reload(ConfigPtr config);

  void drain() { server_.drain(); }
  // Ends the requests that still wait for an upstream, as unknown.
  void cut();
  bool is_idle() const;

  // Callable from any thread.
  core::Claims::Stats claim_stats() const { return claims_.stats(); }

 private:
  void serve(wire::Connection& connection, wire::Head head) override;
  http::Answer refusal_for(wire::Fault fault, std::string_view flaw,
                           http::Headers headers) override;

  net::Loop& loop_;
  Shared& shared_;
  Exchange::Context exchanges_;
  std::unique_ptr<core::Store> store_;
  core::Claims claims_;
  net::Ticker ticker_;
  std::shared_ptr<Generation> generation_;
  wire::Server server_;
};

}  // namespace onceguard::gateway
