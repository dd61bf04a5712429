#pragma once

#include <deque>
#include <memory>
#include <utility>

#include "config/config.hpp"
#include "gateway/upstream_pool.hpp"
#include "guard/gate.hpp"

namespace onceguard::gateway {

// One loop's gate and upstream pools for one config. A request keeps the generation that it began
// with for as long as it needs rules, so a reload never changes them.
struct Generation {
  Generation(std::shared_ptr<const config::Config> loaded, net::Loop& loop, core::Claims& claims,
             guard::Observer& observer, guard::Fetcher& fetcher, SlotTable& slots)
      : config(std::move(loaded)), gate(config->rules, claims, observer, &fetcher) {
    pools.emplace_back(loop, *config, config->upstreams, slots);
    for (const auto& upstreams : config->service_upstreams)
      pools.emplace_back(loop, *config, upstreams, slots);
  }

  std::shared_ptr<const config::Config> config;
  guard::Gate gate;
  // Indexed by service.
  std::deque<UpstreamPool> pools;
};

}  // namespace onceguard::gateway
