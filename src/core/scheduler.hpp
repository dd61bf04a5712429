#pragma once

#include "base/task.hpp"
#include "base/time.hpp"

namespace onceguard::core {

// All that the core knows of time and threads; tests supply a fake. The time paces renewals, waits
// and retries. It never decides whether a lease or a window has ended: the store's clock does.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  virtual TimePoint now() const = 0;
  // Runs the task soon, on a thread that may use the store. Callable from any thread.
  virtual void post(Task task) = 0;
};

}  // namespace onceguard::core
