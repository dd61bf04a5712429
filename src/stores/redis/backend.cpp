#include "stores/backend.hpp"

#include <mutex>
#include <utility>
#include <vector>

#include "stores/redis/durability.hpp"
#include "stores/redis/loop_store.hpp"

namespace onceguard::stores::redis {
namespace {

// A loop's store with a thread of its own, for callers on any thread.
class ThreadedStore final : public core::Store {
 public:
  explicit ThreadedStore(Deployment& deployment) {
    thread_.call([&] { store_ = std::make_unique<LoopStore>(thread_.loop(), deployment); });
  }
  ~ThreadedStore() override { thread_.stop(); }

  void submit(core::Command command, Callback callback) override {
    thread_.loop().post(
        [this, command = std::move(command), callback = std::move(callback)]() mutable {
          store_->submit(std::move(command), std::move(callback));
        });
  }

  void scan(core::ScanRequest request, ScanCallback callback) override {
    thread_.loop().post(
        [this, request = std::move(request), callback = std::move(callback)]() mutable {
          store_->scan(std::move(request), std::move(callback));
        });
  }

 private:
  net::LoopThread thread_;
  std::unique_ptr<LoopStore> store_;
};

class RedisBackend final : public Backend {
 public:
  explicit RedisBackend(Settings settings) : deployment_(std::move(settings)) {}

  core::Store& shared() override {
    std::call_once(started_, [this] { shared_ = std::make_unique<ThreadedStore>(deployment_); });
    return *shared_;
  }

  std::unique_ptr<core::Store> on_loop(net::Loop& loop) override {
    return std::make_unique<LoopStore>(loop, deployment_);
  }

  // Uses new connections, so that it sees the server's current settings.
  std::string ask_why_not_durable() override {
    const Settings& settings = deployment_.settings();
    if (settings.may_forget) return {};
    // Enough keys to reach every shard of a typical cluster. A shard that is missed still refuses
    // claims later.
    std::vector<core::Command> probes(settings.layout == Layout::cluster ? 64 : 1,
                                      {.needs_durability = true});
    for (std::size_t at = 0; at < probes.size(); ++at)
      probes[at].key = "~probe:" + std::to_string(at);
    ThreadedStore store{deployment_};
    for (const core::Reply& reply : run_all(store, probes)) {
      if (is_about_durability(reply.error)) return reply.error;
    }
    return {};
  }

 private:
  Deployment deployment_;
  std::once_flag started_;
  std::unique_ptr<ThreadedStore> shared_;
};

Opener driver(std::string_view url) {
  return [settings = parse_settings(url)] { return std::make_unique<RedisBackend>(settings); };
}

bool register_schemes() {
  for (const std::string_view scheme : {"redis", "rediss", "redis+sentinel", "rediss+sentinel",
                                        "redis+cluster", "rediss+cluster"}) {
    register_driver(scheme, driver);
  }
  return true;
}

}  // namespace

extern "C" const bool onceguard_store_redis = register_schemes();

}  // namespace onceguard::stores::redis
