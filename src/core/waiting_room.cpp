#include "core/waiting_room.hpp"

#include <vector>

namespace onceguard::core {

bool WaitingRoom::enter() {
  if (occupied_.fetch_add(1) < capacity_) return true;
  leave();
  return false;
}

void WaitingRoom::leave() {
  occupied_.fetch_sub(1);
}

void WaitingRoom::sleep(const std::string& id, TimePoint latest, Task wake) {
  const std::lock_guard lock{mutex_};
  sleepers_.emplace(id, Sleeper{latest, std::move(wake)});
}

void WaitingRoom::wake(const std::string& id) {
  if (occupied_ == 0) return;
  std::vector<Task> woken;
  {
    const std::lock_guard lock{mutex_};
    const auto [first, last] = sleepers_.equal_range(id);
    for (auto sleeper = first; sleeper != last; ++sleeper) {
      woken.push_back(std::move(sleeper->second.wake));
    }
    sleepers_.erase(first, last);
  }
  for (const Task& task : woken) task();
}

void WaitingRoom::wake_due(TimePoint now) {
  if (occupied_ == 0) return;
  std::vector<Task> woken;
  {
    const std::lock_guard lock{mutex_};
    for (auto sleeper = sleepers_.begin(); sleeper != sleepers_.end();) {
      if (sleeper->second.latest > now) {
        ++sleeper;
        continue;
      }
      woken.push_back(std::move(sleeper->second.wake));
      sleeper = sleepers_.erase(sleeper);
    }
  }
  for (const Task& task : woken) task();
}

}  // namespace onceguard::core
