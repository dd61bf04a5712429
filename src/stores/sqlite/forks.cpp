#include "stores/sqlite/forks.hpp"

#include <pthread.h>

#include <list>
#include <mutex>
#include <utility>

namespace onceguard::stores::sqlite {
namespace {

struct OpenSession {
  std::unique_ptr<InheritableSession> session;
  // Held while the session is in use. A session is used without pause under load, and a mutex has
  // no queue, so both its user and fork() first take `next_in_line`.
  std::mutex in_use;
  std::mutex next_in_line;

  std::unique_lock<std::mutex> take_turn() {
    const std::lock_guard waiting{next_in_line};
    return std::unique_lock{in_use};
  }
};

struct Sessions {
  // Guards the lists. It is also held while a session opens or closes.
  std::mutex mutex;
  std::list<OpenSession> own;
  std::list<OpenSession> inherited;
};

// Never destroyed, since a store may still be open when the process exits.
Sessions& sessions = *new Sessions;

void before_fork() {
  sessions.mutex.lock();
  for (OpenSession& open : sessions.own) open.take_turn().release();
}

void after_fork() {
  for (OpenSession& open : sessions.own) open.in_use.unlock();
  sessions.mutex.unlock();
}

void after_fork_in_child() {
  after_fork();
  sessions.inherited.splice(sessions.inherited.end(), sessions.own);
}

[[maybe_unused]] const int watches_forks =
    pthread_atfork(before_fork, after_fork, after_fork_in_child);

class ForkSafeSession final : public sql::Session {
 public:
  explicit ForkSafeSession(std::list<OpenSession>::iterator open) : open_(open) {}
  ForkSafeSession(const ForkSafeSession&) = delete;
  ForkSafeSession& operator=(const ForkSafeSession&) = delete;

  ~ForkSafeSession() override {
    const std::lock_guard lock{sessions.mutex};
    sessions.own.erase(open_);
  }

  void run(std::span<sql::Step> steps, const Task& before_commit) override {
    const auto turn = open_->take_turn();
    open_->session->run(steps, before_commit);
  }

  core::ScanPage scan(const core::ScanRequest& request) override {
    const auto turn = open_->take_turn();
    return open_->session->scan(request);
  }

  Duration tidy() override {
    const auto turn = open_->take_turn();
    return open_->session->tidy();
  }

 private:
  std::list<OpenSession>::iterator open_;
};

}  // namespace

std::unique_ptr<sql::Session> open_apart_from_forks(
    const std::function<std::unique_ptr<InheritableSession>()>& open) {
  const std::lock_guard lock{sessions.mutex};
  for (const OpenSession& inherited : sessions.inherited) inherited.session->leave_files_alone();
  sessions.inherited.clear();
  std::unique_ptr<InheritableSession> session = open();
  sessions.own.emplace_front().session = std::move(session);
  return std::make_unique<ForkSafeSession>(sessions.own.begin());
}

}  // namespace onceguard::stores::sqlite
