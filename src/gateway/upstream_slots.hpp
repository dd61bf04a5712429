#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "net/loop.hpp"

namespace onceguard::gateway {

// `limits.upstream_connections` for one upstream, across all loops. Each connection that carries
// guarded requests holds a slot, also while it is idle. Thread-safe.
class UpstreamSlots : public std::enable_shared_from_this<UpstreamSlots> {
 public:
  // The slot is free again when the last copy has gone.
  using Slot = std::shared_ptr<void>;
  // A place in the queue, which is given up when it is destroyed. For its loop's thread.
  using Place = std::shared_ptr<std::function<void(Slot)>>;

  void set_limit(std::size_t limit);

  // Null if none is free.
  Slot try_take();
  // The callback runs on the loop, in the order of the calls, and never before this returns.
  Place wait(net::Loop& loop, std::function<void(Slot)> callback);

  bool has_waiters() const { return waiter_count_ > 0; }
  bool is_next_for(const net::Loop& loop);
  // Drops the waiters. Call it before the loops are destroyed.
  void close();

 private:
  struct Waiter {
    net::Loop* loop;
    Place::weak_type place;
  };

  Slot make_slot();
  void release();
  void serve_waiters();

  std::mutex mutex_;
  std::size_t limit_ = 0;
  std::size_t taken_ = 0;
  std::list<Waiter> waiters_;
  std::atomic<std::size_t> waiter_count_{0};
};

// The slots of each upstream. They are found here so that their counts outlast a reload, and they
// go with the last pool or slot that uses them. Thread-safe.
class SlotTable {
 public:
  std::shared_ptr<UpstreamSlots> of(const std::string& authority);
  void close();

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<UpstreamSlots>> slots_;
};

}  // namespace onceguard::gateway
