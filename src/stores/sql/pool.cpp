#include "stores/sql/pool.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/log.hpp"
#include "base/thread.hpp"
#include "net/loop.hpp"
#include "stores/sql/command_queue.hpp"
#include "stores/sql/mailbox.hpp"
#include "stores/sql/relay.hpp"

namespace onceguard::stores::sql {
namespace {

constexpr Duration first_retry_pause{5};
constexpr Duration longest_retry_pause{200};

class Worker {
 public:
  Worker(const std::string& url, Session& session, CommandQueue& queue, Batch& batch)
      : url_(url), session_(session), queue_(queue), batch_(batch) {}

  void work() {
    for (bool open = true; open;) {
      try {
        if (Clock::now() >= next_tidy_) tidy();
        if (queue_.take(batch_, next_tidy_)) {
          run_batch();
        } else {
          open = !queue_.is_closed();
        }
      } catch (const Failure& failure) {
        open = recover_from(failure);
      } catch (const std::bad_alloc&) {
        open = recover_from(out_of_memory_);
      }
    }
  }

 private:
  void tidy() {
    try {
      next_tidy_ = Clock::now() + session_.tidy();
    } catch (const Failure& failure) {
      if (!failure.is_refusal()) throw;
      // Carry on after this failure, since a full database still answers reads.
      next_tidy_ = Clock::now() + std::chrono::seconds{1};
      log::warn("cannot remove expired records", {{"store", url_}, {"cause", failure.what()}});
    }
    note_success();
  }

  void run_batch() {
    core::ScanPage page;
    try {
      if (batch_.scan) {
        page = session_.scan(*batch_.scan);
      } else {
        const TimePoint began = Clock::now();
        session_.run(batch_.steps, [this] { queue_.begin_commit(batch_); });
        if (std::ranges::any_of(batch_.steps, &Step::writes)) {
          queue_.note_commit(batch_.steps.size(), Clock::now() - began);
        }
      }
    } catch (const Failure& failure) {
      settle(failure);
      if (failure.is_refusal()) return;
      throw;
    } catch (const std::bad_alloc&) {
      settle(out_of_memory_);
      throw;
    }
    note_success();
    queue_.take_callers(batch_, callers_);
    for (std::size_t i = 0; i < callers_.size(); ++i) {
      if (callers_[i].on_reply) callers_[i].on_reply(std::move(batch_.steps[i].reply));
    }
    if (callers_.front().on_page) callers_.front().on_page(std::move(page));
    ring_mailboxes();
    callers_.clear();
  }

  void ring_mailboxes() {
    std::vector<Mailbox*> rung;
    for (const Caller& caller : callers_) {
      if (!caller.mailbox || std::ranges::count(rung, caller.mailbox.get()) > 0) continue;
      rung.push_back(caller.mailbox.get());
      caller.mailbox->ring();
    }
  }

  // If one command is refused, the others of its batch must not fail with it.
  void settle(const Failure& failure) {
    const bool refused = failure.is_refusal();
    if (failure.kind() == Failure::Kind::transient || (refused && batch_.steps.size() > 1)) {
      queue_.put_back(batch_, refused);
      return;
    }
    queue_.take_callers(batch_, callers_);
    for (Caller& caller : callers_) {
      if (refused) caller.committing = false;
      caller.fail(failure.what(), failure.kind() == Failure::Kind::full);
    }
    callers_.clear();
  }

  // The worker takes no command until tidy() has worked again. False if it should end.
  bool recover_from(const Failure& failure) {
    // The first failure is routine: a connection that was closed while idle, or a deadlock.
    const bool repeated = retry_pause_ > Duration::zero();
    if (repeated && queue_.note_failure(failure.what())) {
      log::warn("the database fails", {{"store", url_}, {"cause", failure.what()}});
    }
    next_tidy_ = {};
    const Duration pause = retry_pause_;
    retry_pause_ = std::clamp(2 * pause, first_retry_pause, longest_retry_pause);
    return queue_.pause(pause);
  }

  void note_success() {
    retry_pause_ = {};
    if (queue_.note_success()) log::info("the database answers again", {{"store", url_}});
  }

  const std::string& url_;
  Session& session_;
  CommandQueue& queue_;
  Batch& batch_;
  // Made in advance. The memory may run out at any point of a transaction.
  const Failure out_of_memory_{Failure::Kind::uncertain, "out of memory"};
  std::vector<Caller> callers_;
  TimePoint next_tidy_;
  Duration retry_pause_{};
};

class Pool final : public Backend, public core::Store {
 public:
  Pool(std::string url, std::vector<std::unique_ptr<Session>> sessions, Duration timeout)
      : url_(std::move(url)), sessions_(std::move(sessions)), queue_(sessions_.size(), timeout) {
    watchdog_ = start_thread([this] { queue_.watch(); });
    try {
      workers_.reserve(sessions_.size());
      for (std::size_t i = 0; i < sessions_.size(); ++i) {
        workers_.push_back(start_thread([this, i] {
          Worker{url_, *sessions_[i], queue_, queue_.batch_of(i)}.work();
        }));
      }
    } catch (...) {
      join_threads();
      throw;
    }
  }

  ~Pool() override { join_threads(); }

  core::Store& shared() override { return *this; }
  std::unique_ptr<core::Store> on_loop(net::Loop& loop) override { return relay_to(loop, queue_); }

  void submit(core::Command command, Callback callback) override {
    queue_.push({.caller = {.on_reply = std::move(callback)}, .command = std::move(command)});
  }

  void scan(core::ScanRequest request, ScanCallback callback) override {
    queue_.push({.caller = {.on_page = std::move(callback)}, .scan = std::move(request)});
  }

 private:
  void join_threads() {
    queue_.close();
    for (std::thread& worker : workers_) worker.join();
    queue_.close_for_good();
    watchdog_.join();
  }

  std::string url_;
  std::vector<std::unique_ptr<Session>> sessions_;
  CommandQueue queue_;
  std::thread watchdog_;
  std::vector<std::thread> workers_;
};

}  // namespace

Duration take_timeout(UrlSettings& settings) {
  const Duration timeout = settings.take_duration("timeout").value_or(Duration{1500});
  if (timeout < Duration{100} || timeout > std::chrono::minutes{10}) {
    throw OpenError("timeout must be between 100ms and 10m");
  }
  return timeout;
}

std::unique_ptr<Backend> make_pool(std::string printable_url,
                                   std::vector<std::unique_ptr<Session>> sessions,
                                   Duration timeout) {
  return std::make_unique<Pool>(std::move(printable_url), std::move(sessions), timeout);
}

}  // namespace onceguard::stores::sql
