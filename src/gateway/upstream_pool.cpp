#include "gateway/upstream_pool.hpp"

#include "base/log.hpp"

namespace onceguard::gateway {
namespace {

// How long an unreachable upstream is skipped, so that few requests wait for its time-out.
constexpr Duration avoid_for = std::chrono::seconds{2};

}  // namespace

UpstreamPool::UpstreamPool(net::Loop& loop, const config::Config& config,
                           const std::vector<config::Upstream>& upstreams, SlotTable& slots)
    : loop_(loop),
      config_(config),
      last_chosen_(upstreams.size() - 1),
      ticker_(loop, [this] { close_expired(); }) {
  for (const config::Upstream& upstream : upstreams) {
    const std::string authority = net::to_string(upstream.endpoint);
    const h2::Connector::Options options{.endpoint = upstream.endpoint,
                                         .tls = upstream.tls ? config.upstream_tls : nullptr,
                                         .is_h2c = upstream.is_h2c,
                                         .connect_timeout = config.limits.connect_timeout,
                                         .idle_timeout = config.limits.upstream_idle_timeout,
                                         .head_limit = config.limits.header_size};
    targets_.push_back(
        {upstream, authority, slots.of(authority), std::make_shared<h2::Connector>(loop, options)});
    targets_.back().slots->set_limit(config.limits.upstream_connections);
  }
}

std::string_view UpstreamPool::host_of(std::size_t target) const {
  if (targets_[target].upstream.endpoint.is_unix()) return "localhost";
  return authority_of(target);
}

std::size_t UpstreamPool::choose(std::optional<std::size_t> failed) {
  if (size() == 1) return 0;
  const TimePoint now = Clock::now();
  const std::size_t first = failed.value_or(last_chosen_) + 1;
  std::size_t best = first % size();
  for (std::size_t step = 1; step < size(); ++step) {
    if (!failed && targets_[best].avoid_until <= now) break;
    const std::size_t next = (first + step) % size();
    if (targets_[next].avoid_until < targets_[best].avoid_until) best = next;
  }
  return last_chosen_ = best;
}

UpstreamPool::Pooled UpstreamPool::take(std::size_t target, bool with_slot) {
  std::deque<Idle>& idle = targets_[target].idle[with_slot ? 1 : 0];
  if (idle.empty()) return {};
  const TimePoint now = Clock::now();
  while (!idle.empty()) {
    Idle newest = std::move(idle.back());
    idle.pop_back();
    if (newest.expires_at > now && newest.pooled.channel->seems_open())
      return std::move(newest.pooled);
  }
  return {};
}

std::unique_ptr<net::Dial> UpstreamPool::connect(std::size_t target, Sharing sharing,
                                                 std::function<void(http::ChannelPtr)> callback) {
  auto on_connected = [this, target, callback = std::move(callback)](http::ChannelPtr channel,
                                                                     std::string_view cause) {
    if (channel) return callback(std::move(channel));
    targets_[target].avoid_until = Clock::now() + avoid_for;
    static log::Throttle throttle;
    throttle.warn("cannot reach the upstream",
                  {{"upstream", authority_of(target)}, {"cause", cause}});
    callback(nullptr);
  };
  return targets_[target].connector->connect(sharing, std::move(on_connected));
}

void UpstreamPool::give_back(std::size_t target, Pooled pooled) {
  if (pooled.slot && slots_of(target).has_waiters()) {
    // The slot goes to whoever waited longest. The channel is of use to them only on this loop.
    if (!slots_of(target).is_next_for(loop_)) return pooled.channel->close();
    pooled.slot.reset();
  }
  std::deque<Idle>& idle = targets_[target].idle[pooled.slot ? 1 : 0];
  idle.push_back({std::move(pooled), Clock::now() + config_.limits.upstream_idle_timeout});
}

void UpstreamPool::close_expired() {
  const TimePoint now = Clock::now();
  for (Target& target : targets_) {
    if (target.slots->has_waiters()) target.idle[1].clear();
    for (std::deque<Idle>& idle : target.idle) {
      while (!idle.empty() && idle.front().expires_at <= now) idle.pop_front();
    }
  }
}

}  // namespace onceguard::gateway
