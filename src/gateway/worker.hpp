#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "api/server.hpp"
#include "core/claims.hpp"
#include "fetch/fetchers.hpp"
#include "gateway/cpu_pool.hpp"
#include "gateway/exchange.hpp"
#include "gateway/generation.hpp"
#include "http/h1/connection_count.hpp"
#include "http/h1/server.hpp"
#include "http/h2/server.hpp"
#include "net/loop.hpp"
#include "net/proxied_arrivals.hpp"
#include "recovery/resolver.hpp"

namespace onceguard::gateway {

using ConfigPtr = std::shared_ptr<const config::Config>;

// What the loops of a gateway share.
struct Shared {
  // Called once on each loop.
  std::function<std::unique_ptr<core::Store>(net::Loop&)> open_store;
  core::WaitingRoom& waiting_room;
  guard::Observer& observer;
  // For the claims API, whose groups stand in place of routes.
  guard::Observer& group_observer;
  // These three are set before the first worker is made.
  recovery::Resolver* resolver = nullptr;
  telemetry::Metrics* metrics = nullptr;
  observe::Census* census = nullptr;
  Budget budget;
  h1::ConnectionCount connections;
  SlotTable upstream_slots;
  CpuPool cpu_pool;
};

// Serves on one loop, with its own clients, upstream connections and store connection. Make and
// use it on that loop's thread.
class Worker final : private http::Service {
 public:
  Worker(net::Loop& loop, Shared& shared, ConfigPtr config, history::HistoryPtr history);
  ~Worker();

  enum class Listener { proxy, claims };

  void accept(int descriptor, Listener from);
  void reload(ConfigPtr config, history::HistoryPtr history);

  // Fails the claims listener's readiness, and asks each client to connect anew.
  void announce_shutdown();
  void drain();
  // Ends the requests that still wait for an upstream, as unknown.
  void cut();
  bool is_idle() const;

  // Callable from any thread.
  core::Claims::Stats claim_stats() const { return claims_.stats(); }

 private:
  void admit(net::Descriptor socket, Listener from, std::string source);
  void serve_claims(const http::RequestView& request, const api::Respond& respond);
  void serve(http::IncomingStream& client, http::Head&& head) override;
  http::Answer refusal_for(http::Fault fault, std::string_view flaw,
                           http::Headers headers) override;
  void on_refused(std::string_view peer_address, const http::Answer& refusal) override;

  net::Loop& loop_;
  Shared& shared_;
  fetch::LoopFetcher fetcher_;
  Exchange::Context exchanges_;
  std::unique_ptr<core::Store> store_;
  core::Claims claims_;
  net::Ticker ticker_;
  recovery::Resolver::Asker asker_;
  CpuPool::Offloader offloader_{shared_.cpu_pool, loop_};
  std::shared_ptr<Generation> generation_;
  h1::Server server_;
  h2::Server http2_{server_};
  api::Server claims_server_;
  h2::Server claims_http2_{claims_server_.connections()};
  net::ProxiedArrivals proxied_;
  bool is_shutting_down_ = false;
};

}  // namespace onceguard::gateway
