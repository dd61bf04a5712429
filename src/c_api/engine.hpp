#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "c_api/grants.hpp"
#include "c_api/queue.hpp"
#include "c_api/settings.hpp"
#include "claims_service/protocol.hpp"
#include "net/shared_loop.hpp"

namespace onceguard::c_api {

// One operation of a caller. Its answer stays here for a blocking caller, or goes to the queue.
class Call final : public net::SharedLoop::Job {
 public:
  Call(AnswerPtr first_answer, QueuePtr given_queue)
      : answer(std::move(first_answer)), queue(std::move(given_queue)) {}

  void start() override { std::exchange(body, nullptr)(); }
  void abort() noexcept override { deliver(); }
  void deliver() noexcept {
    if (queue && answer) queue->push(std::move(answer));
  }

  Task body;
  AnswerPtr answer;
  const QueuePtr queue;
};

using CallPtr = std::shared_ptr<Call>;

// An open store in one process, with the loop that its claims run on. Thread-safe. An operation
// that throws has changed nothing, and has not answered its call.
class Engine : public std::enable_shared_from_this<Engine> {
 public:
  // Throws stores::OpenError. Hold process_mutex().
  explicit Engine(const Settings& settings);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  bool is_inherited() const { return birth_.is_inherited(); }
  bool is_usable() const { return !is_inherited() && !loop_.has_stopped(); }

  void claim(std::string_view request, const CallPtr& call);
  void end(std::string id, std::string owner, core::Ending ending,
           std::optional<std::string> result, const CallPtr& call);
  void resolve(std::string id, std::string finding, const CallPtr& call);
  // It blocks, so the call must have no queue.
  void check(Duration window, const CallPtr& call);

  std::int64_t lease_left(const std::string& owner) { return grants_.lease_left(owner); }
  // `events` may be null.
  void watch(QueuePtr events);
  // True if every ending is written.
  bool flush(Duration timeout);
  // Ends the open claims, flushes, and stops the threads.
  void close(Duration timeout);

 private:
  struct Parts;

  void submit(const CallPtr& call, Task body);
  // Runs the task on the loop, and waits for that.
  void on_loop(const Task& task);
  void finish(Call& call);
  void grant(Call& call, const claims_service::Asked& asked, core::Claim claim);
  void give_back(const std::string& id, const std::string& owner);
  void tick();

  const Birth birth_;
  const std::shared_ptr<const policy::Rules> rules_;
  // TLS is the one writer on the loop that can raise SIGPIPE.
  const bool uses_tls_;
  Grants grants_;
  net::SharedLoop loop_;

  // Only the loop uses the members below.
  std::unique_ptr<Parts> parts_;
  QueuePtr events_;
  bool is_closing_ = false;
};

}  // namespace onceguard::c_api
