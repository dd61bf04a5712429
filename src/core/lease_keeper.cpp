#include "core/lease_keeper.hpp"

namespace onceguard::core {

void LeaseKeeper::add(const ClaimPtr& claim, TimePoint due) {
  const std::lock_guard lock{mutex_};
  claim->keeper_slot_ = entries_.size();
  entries_.push_back({due, claim});
}

void LeaseKeeper::remove(Claim& claim) {
  const std::lock_guard lock{mutex_};
  const std::size_t slot = claim.keeper_slot_;
  if (slot == Claim::not_kept) return;
  std::swap(entries_[slot], entries_.back());
  entries_[slot].claim->keeper_slot_ = slot;
  claim.keeper_slot_ = Claim::not_kept;
  entries_.pop_back();
}

void LeaseKeeper::reschedule(Claim& claim, TimePoint due) {
  const std::lock_guard lock{mutex_};
  if (claim.keeper_slot_ != Claim::not_kept) entries_[claim.keeper_slot_].due = due;
}

std::vector<ClaimPtr> LeaseKeeper::take_due(TimePoint now) {
  std::vector<ClaimPtr> due;
  const std::lock_guard lock{mutex_};
  for (Entry& entry : entries_) {
    if (entry.due > now) continue;
    entry.due = TimePoint::max();
    due.push_back(entry.claim);
  }
  return due;
}

std::size_t LeaseKeeper::size() const {
  const std::lock_guard lock{mutex_};
  return entries_.size();
}

}  // namespace onceguard::core
