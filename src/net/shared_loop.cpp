#include "net/shared_loop.hpp"

#include <algorithm>

#include "base/thread.hpp"
#include "net/buffered_stream.hpp"
#include "net/loop_impl.hpp"

namespace onceguard::net {

SharedLoop::SharedLoop() : thread_(start_thread([this] { serve(); })) {}

void SharedLoop::run(const JobPtr& job) {
  Lock lock{mutex_};
  const bool is_alone = !is_driven_ && jobs_.empty();
  if (!admit(job)) return;
  if (!is_alone) {
    start_from_afar(job);
    return job->over_.wait(lock, [&] { return job->is_over_; });
  }
  drivers_job_ = job.get();
  drive(lock, [own = job.get()] { own->start(); });
  drivers_job_ = nullptr;
  if (needs_a_driver()) wanted_.notify_one();
}

void SharedLoop::post(const JobPtr& job) {
  Lock lock{mutex_};
  if (!admit(job)) return;
  start_from_afar(job);
  if (is_driven_) return;
  lock.unlock();
  wanted_.notify_one();
}

void SharedLoop::finish(Job& job) {
  const std::lock_guard lock{mutex_};
  const JobPtr alive = std::move(*job.place_);
  jobs_.erase(job.place_);
  job.is_over_ = true;
  job.over_.notify_one();
  if (drivers_job_ == nullptr ? jobs_.empty() : drivers_job_ == &job) loop_.impl().stopped = true;
}

void SharedLoop::stop() {
  if (!thread_.joinable()) return;
  Lock lock{mutex_};
  has_stopped_ = true;
  loop_.stop();
  lock.unlock();
  wanted_.notify_one();
  thread_.join();
  lock.lock();
  abort_jobs();
}

bool SharedLoop::admit(const JobPtr& job) {
  if (has_stopped_) {
    job->abort();
    return false;
  }
  job->place_ = jobs_.insert(jobs_.end(), job);
  return true;
}

void SharedLoop::start_from_afar(const JobPtr& job) {
  try {
    loop_.post([own = job.get()] { own->start(); });
  } catch (const std::bad_alloc&) {
    jobs_.erase(job->place_);
    throw;
  }
}

void SharedLoop::drive(Lock& lock, const Task& first) {
  is_driven_ = true;
  const bool is_caller = drivers_job_ != nullptr;
  loop_.impl().stopped = false;
  lock.unlock();
  try {
    loop_.impl().tasks.push_back(first);
    if (is_caller) loop_.impl().run_ahead(loop_);
    loop_.run();
    lock.lock();
  } catch (...) {
    lock.lock();
    has_stopped_ = true;
    abort_jobs();
  }
  is_driven_ = false;
}

bool SharedLoop::needs_a_driver() {
  if (is_driven_ || has_stopped_) return false;
  const Loop::Impl& loop = loop_.impl();
  return !jobs_.empty() || !loop.tasks.empty() ||
         !std::ranges::all_of(loop.staged, &Loop::Impl::Streams::empty);
}

void SharedLoop::serve() {
  const Task stop_if_idle = [this] {
    const std::lock_guard lock{mutex_};
    if (jobs_.empty()) loop_.impl().stopped = true;
  };
  Lock lock{mutex_};
  while (!has_stopped_) {
    wanted_.wait_for(lock, Deadline::resolution,
                     [this] { return has_stopped_ || needs_a_driver(); });
    if (!is_driven_ && !has_stopped_) drive(lock, stop_if_idle);
  }
}

void SharedLoop::abort_jobs() {
  // They stay in the list, since handlers that will never run still point to them.
  for (const JobPtr& job : jobs_) {
    if (std::exchange(job->is_over_, true)) continue;
    job->abort();
    job->over_.notify_one();
  }
}

}  // namespace onceguard::net
