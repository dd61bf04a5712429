#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "core/claim.hpp"
#include "core/lease_keeper.hpp"
#include "core/retry_queue.hpp"
#include "core/scheduler.hpp"
#include "core/single_flight.hpp"
#include "core/store.hpp"
#include "core/waiting_room.hpp"

// Each operation applies one transition to a store. It swaps until the transition has nothing more
// to write, and deals with replies that are lost or late. Use them through Claims.
namespace onceguard::core {

using DecisionCallback = std::function<void(Decision&&)>;
using WrittenCallback = std::function<void(Written)>;

struct OperationContext {
  Store& store;
  Scheduler& scheduler;
  WaitingRoom& waiting_room;
  Threads threads;
  SingleFlight single_flight{store, threads};
  LeaseKeeper lease_keeper{threads};
  RetryQueue retry_queue;
  std::atomic<std::size_t> open_settlements{0};
  std::atomic<std::uint64_t> leases_lost{0};
  std::atomic<std::uint64_t> endings_dropped{0};
};

// acquisition.cpp
void acquire(OperationContext& context, ClaimRequest&& request, DecisionCallback callback);

// renewal.cpp
void renew(OperationContext& context, LeasePtr lease, WrittenCallback callback);

// settlement.cpp
void settle(OperationContext& context, LeasePtr lease, Ending ending,
            std::optional<std::string_view> result, WrittenCallback callback);
void withdraw(OperationContext& context, LeasePtr lease);

// withdrawal.cpp
void withdraw_request(OperationContext& context, const std::string& id, const Digest& owner,
                      WrittenCallback callback);
// Wraps a claim's callback, so that a grant which its owner has withdrawn is given back.
DecisionCallback unless_withdrawn(OperationContext& context, DecisionCallback callback);

}  // namespace onceguard::core
