#include "core/claims.hpp"

#include "core/acquisition.hpp"
#include "core/renewal.hpp"
#include "core/settlement.hpp"

namespace onceguard::core {

Claims::Claims(Store& store, Scheduler& scheduler, WaitingRoom& waiting_room)
    : store_(store), scheduler_(scheduler), waiting_room_(waiting_room) {}

void Claims::claim(ClaimRequest request, DecisionCallback callback) {
  std::make_shared<Acquisition>(*this, std::move(request), std::move(callback))->start();
}

void Claims::finish(const ClaimPtr& claim, Ending ending, std::optional<std::string_view> result,
                    WrittenCallback callback) {
  Settlement::record(*this, claim, ending, result, std::move(callback));
}

void Claims::renew(const ClaimPtr& claim, WrittenCallback callback) {
  std::make_shared<Renewal>(*this, claim, std::move(callback))->start();
}

void Claims::tick() {
  const TimePoint now = scheduler_.now();
  for (const ClaimPtr& claim : lease_keeper_.take_due(now)) renew(claim, nullptr);
  for (const Task& retry : retry_queue_.take_due(now)) retry();
  waiting_room_.wake_due(now);
}

Claims::Stats Claims::stats() const {
  return {.running = lease_keeper_.size(),
          .unwritten = retry_queue_.size(),
          .leases_lost = leases_lost_,
          .endings_dropped = endings_dropped_};
}

bool Claims::idle() const {
  return lease_keeper_.size() == 0 && open_settlements_ == 0;
}

}  // namespace onceguard::core
