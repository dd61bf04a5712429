#include "stores/outage/outage.hpp"

#include <mutex>
#include <utility>

#include "base/log.hpp"
#include "stores/memory/memory_store.hpp"
#include "stores/outage/breaker.hpp"
#include "stores/outage/write_back.hpp"

namespace onceguard::stores::outage {
namespace {

constexpr std::size_t max_local_bytes = 256 << 20;

struct Fallback {
  Fallback(OutageCounters& shown, std::function<core::Store&()> store)
      : counters(shown),
        records(shown, [] { return make_memory_store(max_local_bytes); }),
        write_back(records, std::move(store)) {}

  core::Reply stand_in(const core::Command& command, core::Reply failure) {
    throttle.warn("the store is down; falling back on this process's memory",
                  {{"cause", failure.error}});
    core::Reply reply = records.answer_instead(command, std::move(failure));
    if (records.pending() > 0) write_back.wake();
    return reply;
  }

  OutageCounters& counters;
  core::LocalRecords records;
  WriteBack write_back;
  log::Throttle throttle;
};

class GuardedStore final : public core::Store {
 public:
  GuardedStore(core::Store& store, Fallback& fallback, bool may_stall)
      : store_(store),
        fallback_(fallback),
        breaker_(store, fallback.counters),
        may_stall_(may_stall) {}
  GuardedStore(std::unique_ptr<core::Store> store, Fallback& fallback, bool may_stall)
      : GuardedStore(*store, fallback, may_stall) {
    owned_ = std::move(store);
  }

  void submit(core::Command command, Callback callback) override {
    if (fallback_.records.pending() > 0) {
      if (auto reply = fallback_.records.answer_first(command)) return callback(std::move(*reply));
    }
    if (command.may_fall_back) {
      callback = [this, command, callback = std::move(callback)](core::Reply reply) {
        callback(reply.failed() ? fallback_.stand_in(command, std::move(reply)) : std::move(reply));
      };
    }
    if (!may_stall_) return store_.submit(std::move(command), std::move(callback));
    breaker_.submit(std::move(command), std::move(callback));
  }

  void scan(core::ScanRequest request, ScanCallback callback) override {
    store_.scan(std::move(request), std::move(callback));
  }

 private:
  core::Store& store_;
  Fallback& fallback_;
  Breaker breaker_;
  bool may_stall_;
  // Declared last, so that its callbacks end before the other members are destroyed.
  std::unique_ptr<core::Store> owned_;
};

class GuardedBackend final : public Backend {
 public:
  GuardedBackend(std::unique_ptr<Backend> backend, std::shared_ptr<OutageCounters> counters)
      : counters_(std::move(counters)),
        fallback_(*counters_, [this]() -> core::Store& { return guarded_shared(); }),
        backend_(std::move(backend)) {}

  ~GuardedBackend() override {
    fallback_.write_back.stop();
    if (const std::size_t lost = fallback_.records.pending(); lost > 0) {
      log::warn("local records end with this process", {{"count", std::to_string(lost)}});
    }
  }

  core::Store& shared() override { return guarded_shared(); }

  std::unique_ptr<core::Store> on_loop(net::Loop& loop) override {
    return std::make_unique<GuardedStore>(backend_->on_loop(loop), fallback_,
                                          !backend_->answers_at_once());
  }

  std::string ask_why_not_durable() override { return backend_->ask_why_not_durable(); }

 private:
  // Not virtual, since the write-back thread calls it during destruction.
  core::Store& guarded_shared() {
    std::call_once(started_, [this] {
      shared_ = std::make_unique<GuardedStore>(backend_->shared(), fallback_,
                                               !backend_->answers_at_once());
    });
    return *shared_;
  }

  std::shared_ptr<OutageCounters> counters_;
  Fallback fallback_;
  std::once_flag started_;
  std::unique_ptr<GuardedStore> shared_;
  // Declared last, so that its callbacks end before the other members are destroyed.
  std::unique_ptr<Backend> backend_;
};

}  // namespace
}  // namespace onceguard::stores::outage

namespace onceguard::stores {

std::unique_ptr<Backend> with_outage_handling(std::unique_ptr<Backend> backend,
                                              std::shared_ptr<OutageCounters> counters) {
  if (!counters) counters = std::make_shared<OutageCounters>();
  return std::make_unique<outage::GuardedBackend>(std::move(backend), std::move(counters));
}

}  // namespace onceguard::stores
