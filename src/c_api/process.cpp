#include "c_api/process.hpp"

#include <pthread.h>

#include <atomic>
#include <ctime>

namespace onceguard::c_api {
namespace {

std::atomic<unsigned> forks{0};
std::mutex mutex_for_forks;

// The SQLite store registers its own handlers when the library loads. These come later, so fork()
// takes this mutex first, as a thread that opens a store does.
void watch_forks() {
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex_for_forks.lock(); }, [] { mutex_for_forks.unlock(); },
                     [] {
                       ++forks;
                       mutex_for_forks.unlock();
                     });
}

}  // namespace

Birth::Birth() : forks_(forks) {
  watch_forks();
}

bool Birth::is_inherited() const {
  return forks_ != forks.load(std::memory_order_relaxed);
}

std::mutex& process_mutex() {
  watch_forks();
  return mutex_for_forks;
}

NoSigpipe::NoSigpipe() {
  sigemptyset(&sigpipe_);
  sigaddset(&sigpipe_, SIGPIPE);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &sigpipe_, &before);
  was_blocked_ = sigismember(&before, SIGPIPE) == 1;
}

NoSigpipe::~NoSigpipe() {
  if (was_blocked_) return;
  const timespec at_once{};
  sigtimedwait(&sigpipe_, nullptr, &at_once);
  pthread_sigmask(SIG_UNBLOCK, &sigpipe_, nullptr);
}

}  // namespace onceguard::c_api
