#include "gateway/upstream_slots.hpp"

#include <utility>

namespace onceguard::gateway {

void UpstreamSlots::set_limit(std::size_t limit) {
  const std::lock_guard lock{mutex_};
  limit_ = limit;
  serve_waiters();
}

UpstreamSlots::Slot UpstreamSlots::try_take() {
  const std::lock_guard lock{mutex_};
  return taken_ < limit_ ? make_slot() : nullptr;
}

UpstreamSlots::Place UpstreamSlots::wait(net::Loop& loop, std::function<void(Slot)> callback) {
  auto place = std::make_shared<Place::element_type>(std::move(callback));
  const std::lock_guard lock{mutex_};
  waiters_.push_back({&loop, place});
  serve_waiters();
  return place;
}

bool UpstreamSlots::is_next_for(const net::Loop& loop) {
  const std::lock_guard lock{mutex_};
  return !waiters_.empty() && waiters_.front().loop == &loop;
}

void UpstreamSlots::close() {
  const std::lock_guard lock{mutex_};
  waiters_.clear();
}

UpstreamSlots::Slot UpstreamSlots::make_slot() {
  ++taken_;
  return {this, [self = shared_from_this()](UpstreamSlots*) { self->release(); }};
}

void UpstreamSlots::release() {
  const std::lock_guard lock{mutex_};
  --taken_;
  serve_waiters();
}

void UpstreamSlots::serve_waiters() {
  for (; !waiters_.empty() && (taken_ < limit_ || waiters_.front().place.expired());
       waiters_.pop_front()) {
    const Waiter& next = waiters_.front();
    if (next.place.expired()) continue;
    next.loop->post([weak = next.place, slot = make_slot()]() mutable {
      if (const Place place = weak.lock()) (*place)(std::move(slot));
    });
  }
  waiter_count_ = waiters_.size();
}

std::shared_ptr<UpstreamSlots> SlotTable::of(const std::string& authority) {
  const std::lock_guard lock{mutex_};
  if (auto known = slots_[authority].lock()) return known;
  std::erase_if(slots_, [](const auto& entry) { return entry.second.expired(); });
  auto made = std::make_shared<UpstreamSlots>();
  slots_[authority] = made;
  return made;
}

void SlotTable::close() {
  const std::lock_guard lock{mutex_};
  for (const auto& entry : slots_) {
    if (const auto slots = entry.second.lock()) slots->close();
  }
}

}  // namespace onceguard::gateway
