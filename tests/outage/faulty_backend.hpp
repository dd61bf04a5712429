#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "stores/backend.hpp"
#include "stores/memory/memory_store.hpp"

namespace onceguard::test {

// A memory store that fails as the test says.
class FaultyStore final : public core::Store {
 public:
  enum class Fault {
    none,
    // Commands fail as unavailable.
    down,
    // Commands fail as uncertain, and the inserts among them run at deliver().
    delaying,
    // Commands get no answer until time_out().
    frozen,
  };

  void submit(core::Command command, Callback callback) override {
    std::unique_lock lock{mutex_};
    const Fault fault = fault_;
    if (fault == Fault::frozen) return unanswered_.push_back(std::move(callback));
    if (fault == Fault::delaying && command.kind == core::Command::Kind::insert) {
      delayed_.push_back(command);
    }
    lock.unlock();
    if (fault == Fault::none) return memory->submit(std::move(command), std::move(callback));
    using Status = core::Reply::Status;
    callback({.status = fault == Fault::down ? Status::unavailable : Status::uncertain});
  }

  void scan(core::ScanRequest request, ScanCallback callback) override {
    memory->scan(std::move(request), std::move(callback));
  }

  void set(Fault fault) {
    const std::lock_guard lock{mutex_};
    fault_ = fault;
  }

  void deliver() {
    const std::lock_guard lock{mutex_};
    for (core::Command& command : std::exchange(delayed_, {})) {
      memory->submit(std::move(command), [](const core::Reply&) {});
    }
  }

  // Returns how many commands were waiting.
  std::size_t time_out() {
    std::unique_lock lock{mutex_};
    const std::vector<Callback> callbacks = std::exchange(unanswered_, {});
    lock.unlock();
    for (const Callback& callback : callbacks) callback({.status = core::Reply::Status::uncertain});
    return callbacks.size();
  }

  const std::unique_ptr<core::Store> memory = stores::make_memory_store(16 << 20);

 private:
  std::mutex mutex_;
  Fault fault_ = Fault::none;
  std::vector<core::Command> delayed_;
  std::vector<Callback> unanswered_;
};

class FaultyBackend final : public stores::Backend {
 public:
  explicit FaultyBackend(FaultyStore& store) : store_(store) {}

  core::Store& shared() override { return store_; }
  std::unique_ptr<core::Store> on_loop(net::Loop& /*loop*/) override {
    return std::make_unique<Borrowed>(store_);
  }

 private:
  struct Borrowed final : core::Store {
    explicit Borrowed(core::Store& lent) : store(lent) {}
    void submit(core::Command command, Callback callback) override {
      store.submit(std::move(command), std::move(callback));
    }
    void scan(core::ScanRequest request, ScanCallback callback) override {
      store.scan(std::move(request), std::move(callback));
    }
    core::Store& store;
  };

  FaultyStore& store_;
};

}  // namespace onceguard::test
