#include "base/budget.hpp"

#include <string>
#include <utility>

#include "base/log.hpp"
#include "base/memory_cap.hpp"

namespace onceguard {

struct Budget::Held {
  Held(Budget& owner, std::shared_ptr<const void> kept)
      : budget(owner), storage(std::move(kept)), share(owner) {}
  ~Held() {
    const std::lock_guard lock{budget.mutex_};
    const auto entry = budget.held_.find(storage.get());
    if (entry != budget.held_.end() && entry->second.expired()) budget.held_.erase(entry);
  }

  Budget& budget;
  std::shared_ptr<const void> storage;
  Share share;
};

void Budget::set_limit(std::size_t bytes) {
  // Use only an eighth of the memory. The rest is for copies, the allocator's overhead, and answers
  // that cannot be refused.
  constexpr std::size_t share_of_cap = 8;
  const std::size_t fitting = std::min(bytes, memory_cap() / share_of_cap);
  if (limit_.exchange(fitting) != fitting && fitting < bytes) {
    log::info("lowered limits.buffered to fit this process's memory cap",
              {{"bytes", std::to_string(fitting)}});
  }
}

std::shared_ptr<const void> Budget::hold(std::shared_ptr<const void> storage, std::size_t bytes) {
  const std::lock_guard lock{mutex_};
  const auto known = held_.find(storage.get());
  if (auto shared = known != held_.end() ? known->second.lock() : nullptr) return shared;
  // The first item is always accepted, or an answer over the limit could never be replayed.
  if (!held_.empty() && used() + bytes > limit()) return nullptr;
  const auto held = std::make_shared<Held>(*this, std::move(storage));
  held->share.set(bytes);
  held_[held->storage.get()] = held;
  return held;
}

}  // namespace onceguard
