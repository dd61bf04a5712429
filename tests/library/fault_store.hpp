#pragma once

#include <atomic>
#include <memory>
#include <string>

#include <onceguard/store.hpp>

#include "core/store.hpp"

namespace onceguard::test {

// A memory store that answers on a thread of its own, like a server. Every Store opened from it
// sees the same records, as separate processes would, and each has its own faults.
class RemoteStore {
 public:
  struct Faults {
    // Commands fail.
    std::atomic<bool> down{false};
    // Commands wait.
    std::atomic<bool> paused{false};
    std::atomic<int> submitted{0};
  };

  RemoteStore();

  Store open(std::shared_ptr<Faults> faults = std::make_shared<Faults>(),
             StoreOptions options = {});
  // As an operator's forced release would.
  void erase(const std::string& id);

 private:
  struct Records;

  std::shared_ptr<Records> records_;
};

}  // namespace onceguard::test
