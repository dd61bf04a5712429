#include "c_api/grants.hpp"

#include <algorithm>
#include <utility>

#include "formats/json_writer.hpp"

namespace onceguard::c_api {

void Grants::add(std::string owner, Grant grant) {
  const std::lock_guard lock{mutex_};
  by_owner_.emplace(std::move(owner), std::move(grant));
}

core::Claim Grants::take(const std::string& id, const std::string& owner) {
  const std::lock_guard lock{mutex_};
  const auto found = by_owner_.find(owner);
  if (found == by_owner_.end() || found->second.claim.id() != id) return {};
  return std::move(by_owner_.extract(found).mapped().claim);
}

std::vector<Grants::Grant> Grants::take_all() {
  const std::lock_guard lock{mutex_};
  std::vector<Grant> all;
  all.reserve(by_owner_.size());
  for (auto& entry : by_owner_) all.push_back(std::move(entry.second));
  by_owner_.clear();
  return all;
}

std::int64_t Grants::lease_left(const std::string& owner) {
  const std::lock_guard lock{mutex_};
  const auto found = by_owner_.find(owner);
  if (found == by_owner_.end() || found->second.claim.lease_lost()) return -1;
  const auto left = std::chrono::floor<Duration>(found->second.claim.safe_until() - Clock::now());
  return std::max(left, Duration::zero()).count();
}

std::vector<AnswerPtr> Grants::new_losses() {
  const std::lock_guard lock{mutex_};
  const TimePoint now = Clock::now();
  std::vector<AnswerPtr> events;
  for (auto& [owner, grant] : by_owner_) {
    const bool is_lost = grant.claim.lease_lost() || grant.claim.safe_until() <= now;
    if (!is_lost || std::exchange(grant.loss_was_told, true)) continue;
    const std::string& id = grant.claim.id();
    events.emplace_back(std::make_unique<Answer>())
        ->set(ONCEGUARD_LEASE_LOST,
              {formats::JsonObject{}.text("id", id).text("owner", owner).str(), id, owner});
  }
  return events;
}

}  // namespace onceguard::c_api
