#pragma once

#include <atomic>
#include <memory>

#include "c_api/engine.hpp"

// What the opaque pointers of onceguard.h point to.

struct onceguard_queue {
  onceguard::c_api::QueuePtr queue = std::make_shared<onceguard::c_api::Queue>();
};

// It outlives its engines: a fork() or a failure of the loop ends one, and the next use opens
// another. Thread-safe.
struct onceguard_store {
 public:
  using Engine = onceguard::c_api::Engine;

  // Throws stores::OpenError.
  explicit onceguard_store(onceguard::c_api::Settings settings);

  Engine& engine();
  // Null if this process has no working engine, and so no claims either.
  Engine* usable_engine() const;

  // `events` may be null.
  void watch(const onceguard::c_api::QueuePtr& events);
  bool flush(onceguard::Duration timeout) const;
  void close();

 private:
  void abandon_engine();

  const onceguard::c_api::Settings settings_;
  std::atomic<Engine*> current_{nullptr};
  // Both are guarded by process_mutex().
  std::shared_ptr<Engine> engine_;
  onceguard::c_api::QueuePtr events_;
};
