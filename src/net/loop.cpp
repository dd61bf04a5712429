#include "net/loop.hpp"

#include <algorithm>
#include <exception>
#include <future>

#include "base/thread.hpp"
#include "net/buffered_stream.hpp"
#include "net/loop_impl.hpp"

namespace onceguard::net {
namespace {

constexpr Duration long_deadline = std::chrono::seconds{5};

thread_local const Loop* running_loop = nullptr;

}  // namespace

Loop::Loop() : impl_(std::make_unique<Impl>()) {}

Loop::~Loop() = default;

void Loop::run() {
  running_loop = this;
  while (!impl_->stopped) impl_->turn();
  running_loop = nullptr;
}

void Loop::stop() {
  impl_->stopped = true;
  impl_->inbox->push([] {});
}

void Loop::post(Task task) {
  if (running_loop != this) return impl_->inbox->push(std::move(task));
  impl_->tasks.push_back(std::move(task));
}

Loop::Impl::Impl() {
  if (!inbox->doorbell || !poller.add(inbox->doorbell.get(), EPOLLIN, *this)) {
    throw std::system_error(errno, std::generic_category(), "eventfd");
  }
}

// Destroys the tasks first, since their destructors may use the other members.
Loop::Impl::~Impl() {
  tasks.clear();
  inbox->take();
}

void Loop::Impl::on_events(std::uint32_t /*events*/) {
  for (Task& task : inbox->take()) tasks.push_back(std::move(task));
}

void Loop::Impl::run_ahead(const Loop& loop) {
  if (Clock::now() >= next_sweep) return;
  running_loop = &loop;
  // The second round is for the task with which a store batches its writes.
  run_tasks();
  run_tasks();
  has_seen_all = false;
  run_stage(sending);
  running_loop = nullptr;
}

void Loop::Impl::turn() {
  // Deadlines are compared with the time before the poll. Otherwise, after a pause of this process,
  // a request could time out although its answer arrived in time.
  const TimePoint now = Clock::now();
  const bool sweeps = now >= next_sweep;
  const bool may_sleep = !sweeps && tasks.empty() && std::ranges::all_of(staged, &Streams::empty);
  if (may_sleep && now < gathers_until) std::this_thread::sleep_for(gathers_until - now);
  const bool saw_all =
      poller.poll(may_sleep ? std::chrono::ceil<Duration>(next_sweep - now) : Duration::zero());
  run_stage(receiving);
  run_stage(handling);
  run_tasks();
  if (sweeps && saw_all) sweep(now);
  has_seen_all = std::exchange(looks_before_sending, false) && poller.poll(Duration::zero()) &&
                 !poller.was_full();
  run_stage(sending);
}

void Loop::Impl::run_stage(Stage stage) {
  running_streams.swap(staged[stage]);
  for (const auto& stream : running_streams) stream->run(stage);
  running_streams.clear();
}

void Loop::Impl::run_tasks() {
  running_tasks.swap(tasks);
  for (Task& task : running_tasks) std::exchange(task, nullptr)();
  running_tasks.clear();
}

void Loop::Impl::sweep(TimePoint now) {
  next_sweep = now + Deadline::resolution;
  const TimePoint start = Clock::now();
  for (TimePoint& time : deadline_times) {
    if (time < TimePoint{}) time = start - time.time_since_epoch();
  }
  // By index, since a task may add deadlines.
  for (std::size_t slot = 0; slot < deadline_times.size(); ++slot) {
    if (deadline_times[slot] > now || deadline_times[slot] < TimePoint{}) continue;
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
  // A long deadline starts at the next sweep, which saves each request several reads of the clock.
  loop_.deadline_times[slot_] =
      from_now >= long_deadline ? TimePoint{-from_now} : Clock::now() + from_now;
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
  // The exception stays out of the promise, so that it is always freed on the caller's thread.
  std::exception_ptr failure;
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> ended = done->get_future();
  loop_.post([&task, &failure, done] {
    try {
      task();
    } catch (...) {
      failure = std::current_exception();
    }
    done->set_value();
  });
  ended.wait();
  if (failure) std::rethrow_exception(failure);
}

void LoopThread::stop() {
  loop_.stop();
  if (thread_.joinable()) thread_.join();
}

}  // namespace onceguard::net
