#include "gateway/cpu_pool.hpp"

#include <new>
#include <utility>

#include "base/thread.hpp"

namespace onceguard::gateway {

void CpuPool::Offloader::run(Task work, std::function<void(Result)> then,
                             const Patience* patience) {
  const std::lock_guard lock{pool_.mutex_};
  pool_.queue_.insert(patience == nullptr ? pool_.queue_.begin() : pool_.queue_.end(),
                      {std::move(work), std::move(then), &loop_, patience, Clock::now()});
  ++pool_.queued_;
  pool_.changed_.notify_one();
}

guard::Offloader::Result CpuPool::Item::carry_out() const {
  if (patience != nullptr && Clock::now() - queued_at >= patience->load())
    return Offloader::Result::waited_too_long;
  try {
    work();
    return Offloader::Result::completed;
  } catch (const std::bad_alloc&) {
    return Offloader::Result::out_of_memory;
  }
}

void CpuPool::start(unsigned threads) {
  while (threads_.size() < threads) threads_.push_back(start_thread([this] { serve(); }));
}

void CpuPool::stop() {
  {
    const std::lock_guard lock{mutex_};
    is_stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  queue_.clear();
}

void CpuPool::serve() {
  for (;;) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return is_stopping_ || !queue_.empty(); });
    if (is_stopping_) return;
    Item item = std::move(queue_.front());
    queue_.pop_front();
    --queued_;
    lock.unlock();

    const Offloader::Result result = item.carry_out();
    item.loop->post([then = std::move(item.then), result] { then(result); });
  }
}

}  // namespace onceguard::gateway
