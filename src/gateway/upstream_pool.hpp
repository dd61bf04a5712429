#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "gateway/upstream_slots.hpp"
#include "http/channel.hpp"
#include "net/dial.hpp"
#include "net/loop.hpp"

namespace onceguard::gateway {

// Opens a channel to an upstream, and so decides which version of HTTP is spoken to it. The
// callback must not run before it returns.
using Connector =
    std::function<std::unique_ptr<net::Dial>(const config::Upstream&, http::ChannelCallback)>;

// One loop's idle channels to each upstream of a service. A target is the index of an upstream.
class UpstreamPool {
 public:
  struct Pooled {
    http::ChannelPtr channel;
    // Null unless the channel counts against limits.upstream_connections.
    UpstreamSlots::Slot slot;
  };

  UpstreamPool(net::Loop& loop, const config::Config& config,
               const std::vector<config::Upstream>& upstreams, SlotTable& slots,
               Connector connector);

  net::Loop& loop() const { return loop_; }
  UpstreamSlots& slots_of(std::size_t target) const { return *targets_[target].slots; }

  std::size_t size() const { return targets_.size(); }
  const std::string& authority_of(std::size_t target) const { return targets_[target].authority; }

  // The Host for a request that has none.
  std::string_view host_of(std::size_t target) const;

  // Picks the next target that has not failed lately. After a failure, it picks the one that failed
  // longest ago, so that a request tries each target once.
  std::size_t choose(std::optional<std::size_t> failed);

  // An idle channel that the upstream is not known to have closed, or none.
  Pooled take(std::size_t target, bool with_slot);
  // The callback gets null if the upstream cannot be reached.
  std::unique_ptr<net::Dial> connect(std::size_t target,
                                     std::function<void(http::ChannelPtr)> callback);
  void give_back(std::size_t target, Pooled pooled);

 private:
  struct Idle {
    Pooled pooled;
    TimePoint expires_at;
  };
  struct Target {
    config::Upstream upstream;
    std::string authority;
    std::shared_ptr<UpstreamSlots> slots;
    // Without a slot and with one, each oldest first.
    std::array<std::deque<Idle>, 2> idle;
    TimePoint avoid_until;
  };

  void close_expired();

  net::Loop& loop_;
  const config::Config& config_;
  Connector connector_;
  std::vector<Target> targets_;
  std::size_t last_chosen_;
  net::Ticker ticker_;
};

}  // namespace onceguard::gateway
