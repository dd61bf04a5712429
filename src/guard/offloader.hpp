#pragma once

#include <atomic>
#include <functional>

#include "base/task.hpp"
#include "base/time.hpp"

namespace onceguard::guard {

// Keeps parsing, hashing and inflating of large bodies from holding up a gate's thread, on which
// leases are renewed too.
class Offloader {
 public:
  // How long a request's work may wait for its turn. It is lowered when the client leaves.
  using Patience = std::atomic<Duration>;

  enum class Result { completed, out_of_memory, waited_too_long };

  // Whether another request may begin such work. The later steps of one that has always find room.
  virtual bool has_room() const = 0;

  // Runs `work` on another thread, and then `then` where the gate's callbacks run. Only `then` may
  // own anything. Work without a patience is an ending: it goes first, and is never skipped.
  virtual void run(Task work, std::function<void(Result)> then, const Patience* patience) = 0;

 protected:
  ~Offloader() = default;
};

}  // namespace onceguard::guard
