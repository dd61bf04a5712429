#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "net/loop.hpp"

namespace onceguard::net {

// A loop that its callers take turns to run. A hop to another thread costs as much as a trip to a
// nearby server, so a caller that waits for its job runs the loop itself if nobody else does. A
// thread of the loop's own runs it for all other jobs, and briefly at each sweep. Thread-safe.
class SharedLoop {
 public:
  class Job {
   public:
    virtual ~Job() = default;

    // Runs on the loop. Jobs start in the order in which they were given.
    virtual void start() = 0;
    // The job will never finish, because the loop has stopped. It may run on any thread.
    virtual void abort() noexcept = 0;

   private:
    friend class SharedLoop;

    // Both are guarded by the loop's mutex.
    std::list<std::shared_ptr<Job>>::iterator place_;
    bool is_over_ = false;
    std::condition_variable over_;
  };
  using JobPtr = std::shared_ptr<Job>;

  SharedLoop();
  ~SharedLoop() { stop(); }

  Loop& loop() { return loop_; }

  // Returns once the job has finished or was aborted.
  void run(const JobPtr& job);
  // Returns at once.
  void post(const JobPtr& job);
  // Call it on the loop, once for each job, as its last use of the job.
  void finish(Job& job);

  // Aborts the open jobs and all later ones. No caller may be inside run(). What was made for the
  // loop may then be destroyed on any thread.
  void stop();
  // An exception from a handler stops the loop as well, since other handlers may have been lost.
  bool has_stopped() const { return has_stopped_; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  bool admit(const JobPtr& job);
  void start_from_afar(const JobPtr& job);
  void drive(Lock& lock, const Task& first);
  bool needs_a_driver();
  void serve();
  void abort_jobs();

  Loop loop_;
  std::atomic<bool> has_stopped_{false};

  // Guards the members below.
  std::mutex mutex_;
  std::condition_variable wanted_;
  std::list<JobPtr> jobs_;
  bool is_driven_ = false;
  // The job of the caller that runs the loop, or null.
  const Job* drivers_job_ = nullptr;

  std::thread thread_;
};

}  // namespace onceguard::net
