#pragma once

#include <csignal>
#include <mutex>

// What it takes to be a guest in another program's process.
namespace onceguard::c_api {

// Tells whether its owner was made before a fork(), in which case its threads are gone and its
// locks may stay taken for ever.
class Birth {
 public:
  Birth();

  bool is_inherited() const;

 private:
  unsigned forks_;
};

// fork() waits for this mutex, so a child can use what it guards.
std::mutex& process_mutex();

// While it lives, a write of this thread to a closed socket or pipe only fails.
class NoSigpipe {
 public:
  NoSigpipe();
  NoSigpipe(const NoSigpipe&) = delete;
  NoSigpipe& operator=(const NoSigpipe&) = delete;
  ~NoSigpipe();

 private:
  sigset_t sigpipe_{};
  bool was_blocked_ = false;
};

}  // namespace onceguard::c_api
