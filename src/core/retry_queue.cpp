#include "core/retry_queue.hpp"

namespace onceguard::core {

bool RetryQueue::push(Task retry, std::size_t bytes, TimePoint now) {
  const std::lock_guard lock{mutex_};
  if (entries_.size() >= max_entries || bytes_ + bytes > max_bytes) return false;
  bytes_ += bytes;
  entries_.push_back({now + delay, bytes, std::move(retry)});
  return true;
}

std::vector<Task> RetryQueue::take_due(TimePoint now) {
  constexpr std::size_t batch_entries = 256;
  constexpr std::size_t batch_bytes = 1 << 20;
  std::vector<Task> due;
  std::size_t bytes = 0;
  const std::lock_guard lock{mutex_};
  while (!entries_.empty() && entries_.front().due <= now && due.size() < batch_entries &&
         bytes < batch_bytes) {
    bytes += entries_.front().bytes;
    due.push_back(std::move(entries_.front().retry));
    entries_.pop_front();
  }
  bytes_ -= bytes;
  return due;
}

std::size_t RetryQueue::size() const {
  const std::lock_guard lock{mutex_};
  return entries_.size();
}

}  // namespace onceguard::core
