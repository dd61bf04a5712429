#include "gateway/gateway.hpp"

#include "gateway/thread_counts.hpp"

namespace onceguard::gateway {

Gateway::Gateway(Shared& shared, const ConfigPtr& config, const history::HistoryPtr& history)
    : shared_(shared) {
  const ThreadCounts threads = thread_counts_for(*config);
  try {
    shared.cpu_pool.start(threads.parsers);
    while (lanes_.size() < threads.loops) {
      Lane& lane = *lanes_.emplace_back(std::make_unique<Lane>());
      lane.thread.call([&] { lane.worker.emplace(lane.thread.loop(), shared, config, history); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

Gateway::~Gateway() {
  stop();
}

net::Endpoint Gateway::listen(const net::Endpoint& endpoint, Worker::Listener kind) {
  net::Endpoint bound;
  net::LoopThread& first = lanes_.front()->thread;
  first.call([&] {
    bound = listeners_
                .emplace_back(first.loop(), endpoint,
                              [this, kind](int descriptor) { hand_over(descriptor, kind); })
                .endpoint();
  });
  return bound;
}

// Deals connections to the threads in turn. Left to the kernel, long-lived ones could be uneven.
void Gateway::hand_over(int descriptor, Worker::Listener from) {
  Lane& lane = *lanes_[next_lane_++ % lanes_.size()];
  lane.thread.loop().post([&lane, descriptor, from] { lane.worker->accept(descriptor, from); });
}

void Gateway::on_every_worker(const std::function<void(Worker&)>& task) {
  for (const auto& lane : lanes_) lane->thread.call([&] { task(*lane->worker); });
}

void Gateway::reload(const ConfigPtr& config, const history::HistoryPtr& history) {
  on_every_worker([&](Worker& worker) { worker.reload(config, history); });
}

void Gateway::announce_shutdown() {
  on_every_worker([](Worker& worker) { worker.announce_shutdown(); });
}

void Gateway::drain() {
  lanes_.front()->thread.call([this] { listeners_.clear(); });
  on_every_worker([](Worker& worker) { worker.drain(); });
}

void Gateway::cut() {
  on_every_worker([](Worker& worker) { worker.cut(); });
}

bool Gateway::is_idle() {
  bool idle = true;
  on_every_worker([&](const Worker& worker) { idle = idle && worker.is_idle(); });
  return idle;
}

void Gateway::stop() {
  for (const auto& lane : lanes_) lane->thread.stop();
  listeners_.clear();
  shared_.cpu_pool.stop();
  shared_.upstream_slots.close();
  for (const auto& lane : lanes_) lane->worker.reset();
}

core::Claims::Stats Gateway::claim_stats() const {
  core::Claims::Stats sum;
  for (const auto& lane : lanes_) {
    const core::Claims::Stats stats = lane->worker->claim_stats();
    sum.running += stats.running;
    sum.unwritten += stats.unwritten;
    sum.leases_lost += stats.leases_lost;
    sum.endings_dropped += stats.endings_dropped;
  }
  return sum;
}

}  // namespace onceguard::gateway
