#pragma once

#include <memory>
#include <utility>

#include "config/config.hpp"
#include "gateway/upstream_pool.hpp"
#include "request/gate.hpp"

namespace onceguard::gateway {

// What one loop makes of one config. A request keeps the generation that it began with, so a reload
// never changes the rules under it.
struct Generation {
  Generation(std::shared_ptr<const config::Config> loaded, net::Loop& loop, core::Claims& claims,
             request::Observer& observer)
      : config(std::move(loaded)), gate(config->rules, claims, observer), pool(loop, *config) {}

  std::shared_ptr<const config::Config> config;
  request::Gate gate;
  UpstreamPool pool;
};

}  // namespace onceguard::gateway
