#include "stores/outage/write_back.hpp"

#include "base/thread.hpp"
#include "stores/backend.hpp"

namespace onceguard::stores::outage {
namespace {

constexpr std::size_t batch_size = 256;
constexpr Duration pause{100};

}  // namespace

void WriteBack::wake() {
  const std::lock_guard lock{mutex_};
  if (!stopping_ && !thread_.joinable()) thread_ = start_thread([this] { run(); });
  woken_.notify_one();
}

void WriteBack::stop() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  woken_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void WriteBack::run() {
  for (bool last = false; !last;) {
    {
      std::unique_lock lock{mutex_};
      woken_.wait(lock, [this] { return stopping_ || records_.pending() > 0; });
      last = woken_.wait_for(lock, pause, [this] { return stopping_; });
    }
    while (write_some()) {
    }
  }
}

// Returns true if it made progress, so that another batch is worth trying at once.
bool WriteBack::write_some() {
  const std::size_t pending_before = records_.pending();
  const std::vector<core::Command> writes = records_.next_writes(batch_size);
  bool progress = records_.pending() < pending_before;

  const std::vector<core::Reply> replies = run_all(store_(), writes);
  for (std::size_t i = 0; i < writes.size(); ++i) {
    progress = records_.on_written(writes[i], replies[i]) || progress;
  }
  return progress;
}

}  // namespace onceguard::stores::outage
