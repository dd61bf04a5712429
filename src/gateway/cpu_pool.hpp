#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "guard/offloader.hpp"
#include "net/loop.hpp"

namespace onceguard::gateway {

// The threads that all loops hand large bodies to. Their number also bounds the decoded copies that
// exist at one time.
class CpuPool {
 public:
  // Hands work from one loop to the pool.
  class Offloader final : public guard::Offloader {
   public:
    Offloader(CpuPool& pool, net::Loop& loop) : pool_(pool), loop_(loop) {}

    bool has_room() const override { return pool_.queued_ < most_queued; }
    void run(Task work, std::function<void(Result)> then, const Patience* patience) override;

   private:
    CpuPool& pool_;
    net::Loop& loop_;
  };

  ~CpuPool() { stop(); }

  void start(unsigned threads);
  // Finishes the work in hand and drops the rest. Call it before the loops' requests are destroyed.
  void stop();

 private:
  static constexpr std::size_t most_queued = 4096;

  struct Item {
    Task work;
    std::function<void(Offloader::Result)> then;
    net::Loop* loop = nullptr;
    const Offloader::Patience* patience = nullptr;
    TimePoint queued_at;

    Offloader::Result carry_out() const;
  };

  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Item> queue_;
  std::atomic<std::size_t> queued_{0};
  bool is_stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace onceguard::gateway
