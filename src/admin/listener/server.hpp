#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "config/config.hpp"
#include "core/claims.hpp"
#include "history/view.hpp"
#include "net/endpoint.hpp"
#include "observe/census.hpp"
#include "policy/rules.hpp"
#include "recovery/inquirer.hpp"
#include "stores/backend.hpp"
#include "stores/outage/outage.hpp"
#include "telemetry/log_sink.hpp"
#include "telemetry/metrics.hpp"

namespace onceguard::admin {

// What the admin listener sees of the gateway. The functions are called on the listener's thread.
// All of it must stay valid until Server::stop().
struct GatewayView {
  stores::Backend& backend;
  telemetry::Metrics& metrics;
  const telemetry::LogSink& log_sink;
  const stores::OutageCounters& outage;
  // The outcomes of the claims API, with groups in place of routes.
  telemetry::Metrics& group_metrics;
  const recovery::AskCounters& asks;
  const observe::Census& census;
  // The config in force, which a reload replaces.
  std::function<std::shared_ptr<const config::Config>()> config;
  // The former configs that the current one knows of. Null until the store has answered.
  std::function<history::ViewPtr()> history_view;
  // When the store was last found to have lost its records.
  std::function<std::optional<std::chrono::system_clock::time_point>()> store_emptied_at;
  // The sum over the gateway's loops.
  std::function<core::Claims::Stats()> claim_stats;
  // True once the gateway has begun to shut down.
  std::function<bool()> draining;

  std::shared_ptr<const policy::Rules> rules() const { return config()->rules; }
};

// Health, metrics, records and the console, served on a thread of its own.
class Server {
 public:
  // `config.admin` must be set. Throws std::runtime_error with the cause if it cannot listen.
  Server(const config::Config& config, GatewayView gateway);
  ~Server();

  net::Endpoint endpoint() const;

  // Stops serving and closes its store. After this, destroy the backend, and then this object.
  void stop();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace onceguard::admin
