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
#include "http/h2/connector.hpp"
#include "net/dial.hpp"
#include "net/loop.hpp"

namespace onceguard::gateway {

// One loop's idle channels to each upstream of a service. A target is the index of an upstream.
class UpstreamPool {
 public:
  using Sharing = h2::Connector::Sharing;

  struct Pooled {
    http::ChannelPtr channel;
    // Null unless the channel counts against limits.upstream_connections.
    UpstreamSlots::Slot slot;
  };

  UpstreamPool(net::Loop& loop, const config::Config& config,
               const std::vector<config::Upstream>& upstreams, SlotTable& slots);

  net::Loop& loop() const { return loop_; }
  UpstreamSlots& slots_of(std::size_t target) const { return *targets_[target].slots; }

  std::size_t size() const { return targets_.size(); }
  const std::string& authority_of(std::size_t target) const { return targets_[target].authority; }

  bool uses_tls(std::size_t target) const { return targets_[target].upstream.tls; }
  // The Host for a request that has none.
  std::string_view host_of(std::size_t target) const;

  // Picks the next target that has not failed lately. After a failure, it picks the one that failed
  // longest ago, so that a request tries each target once.
  std::size_t choose(std::optional<std::size_t> failed);

  // An idle channel that the upstream is not known to have closed, or none.
  Pooled take(std::size_t target, bool with_slot);
  // A new channel on an HTTP/2 connection that has room, or null.
  http::ChannelPtr share(std::size_t target, Sharing sharing) {
    return targets_[target].connector->share(sharing);
  }
  // The callback gets null if the upstream cannot be reached.
  std::unique_ptr<net::Dial> connect(std::size_t target, Sharing sharing,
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
    std::shared_ptr<h2::Connector> connector;
    // Without a slot and with one, each oldest first.
    std::array<std::deque<Idle>, 2> idle;
    TimePoint avoid_until;
  };

  void close_expired();

  net::Loop& loop_;
  const config::Config& config_;
  std::vector<Target> targets_;
  std::size_t last_chosen_;
  net::Ticker ticker_;
};

}  // namespace onceguard::gateway
