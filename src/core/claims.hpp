#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/claim.hpp"
#include "core/lease_keeper.hpp"
#include "core/retry_queue.hpp"
#include "core/scheduler.hpp"
#include "core/store.hpp"
#include "core/waiting_room.hpp"

namespace onceguard::core {

// The life cycle of claims on one store: the only code that decides who runs.
//
// It is as thread-safe as its store. Callbacks run exactly once, where the store's callbacks run,
// perhaps before the call returns. It must outlive every callback that the store, the scheduler and
// the waiting room may still make.
class Claims {
 public:
  using DecisionCallback = std::function<void(Decision)>;
  using WrittenCallback = std::function<void(Written)>;

  // How often tick() must be called.
  static constexpr Duration tick_interval{20};

  struct Stats {
    std::size_t running = 0;
    std::size_t unwritten = 0;
    std::uint64_t leases_lost = 0;
    std::uint64_t endings_dropped = 0;
  };

  // All Claims of a process that use one store share a waiting room.
  Claims(Store& store, Scheduler& scheduler, WaitingRoom& waiting_room);

  void claim(ClaimRequest request, DecisionCallback callback);

  // Stops renewing and records how the work ended. Only Ending::done keeps a result. Repeating an
  // ending is harmless. The callback may be empty.
  void finish(const ClaimPtr& claim, Ending ending, std::optional<std::string_view> result,
              WrittenCallback callback);

  // Starts the lease anew. Only a claim made without keep_lease needs this called.
  void renew(const ClaimPtr& claim, WrittenCallback callback);

  // Renews the leases that are due, looks again for waiting duplicates, and retries failed writes.
  void tick();

  // Callable from any thread.
  Stats stats() const;
  // No kept claim is running and every ending is written: the process may exit.
  bool idle() const;

  Store& store() { return store_; }

 private:
  friend class Acquisition;
  friend class Renewal;
  friend class Settlement;

  Store& store_;
  Scheduler& scheduler_;
  WaitingRoom& waiting_room_;
  LeaseKeeper lease_keeper_;
  RetryQueue retry_queue_;
  std::atomic<std::size_t> open_settlements_{0};
  std::atomic<std::uint64_t> leases_lost_{0};
  std::atomic<std::uint64_t> endings_dropped_{0};
};

}  // namespace onceguard::core
