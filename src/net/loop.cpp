#include "net/loop.hpp"

#include <boost/asio/post.hpp>

#include <future>

#include "base/thread.hpp"
#include "net/loop_impl.hpp"

namespace onceguard::net {

Loop::Loop() : impl_(std::make_unique<Impl>()) {
  impl_->schedule_sweep();
}

Loop::~Loop() = default;

void Loop::run() {
  impl_->context.run();
}

void Loop::stop() {
  impl_->context.stop();
}

void Loop::post(Task task) {
  asio::post(impl_->context, std::move(task));
}

void Loop::Impl::schedule_sweep() {
  sweep_timer.expires_after(Deadline::resolution);
  sweep_timer.async_wait([this](error_code error) {
    if (error) return;
    // Behind the input that is ready, or after a pause of this process a deadline would pass for an
    // answer that arrived in time.
    asio::post(context, [this] {
      sweep();
      schedule_sweep();
    });
  });
}

void Loop::Impl::sweep() {
  const TimePoint now = Clock::now();
  // By index, since a task may add deadlines.
  for (std::size_t slot = 0; slot < deadline_times.size(); ++slot) {
    if (deadline_times[slot] > now) continue;
    deadline_times[slot] = TimePoint::max();
    const Task task = deadlines[slot]->on_expiry_;
    task();
  }
}

Deadline::Deadline(Loop& loop, Task on_expiry)
    : loop_(loop.impl()), slot_(loop_.deadlines.size()), on_expiry_(std::move(on_expiry)) {
  if (loop_.free_slots.empty()) {
    loop_.deadlines.push_back(this);
    loop_.deadline_times.push_back(TimePoint::max());
  } else {
    slot_ = loop_.free_slots.back();
    loop_.free_slots.pop_back();
    loop_.deadlines[slot_] = this;
  }
}

Deadline::~Deadline() {
  clear();
  loop_.free_slots.push_back(slot_);
}

void Deadline::set(Duration from_now) {
  loop_.deadline_times[slot_] = Clock::now() + from_now;
}

void Deadline::clear() {
  loop_.deadline_times[slot_] = TimePoint::max();
}

bool Deadline::is_set() const {
  return loop_.deadline_times[slot_] != TimePoint::max();
}

Ticker::Ticker(Loop& loop, Task task)
    : task_(std::move(task)), deadline_(loop, [this] {
        deadline_.set(Duration::zero());
        task_();
      }) {
  deadline_.set(Duration::zero());
}

LoopThread::LoopThread() : thread_(start_thread([this] { loop_.run(); })) {}

void LoopThread::call(const Task& task) {
  const auto packaged = std::make_shared<std::packaged_task<void()>>(task);
  std::future<void> result = packaged->get_future();
  loop_.post([packaged] { (*packaged)(); });
  result.get();
}

void LoopThread::stop() {
  loop_.stop();
  if (thread_.joinable()) thread_.join();
}

}  // namespace onceguard::net
