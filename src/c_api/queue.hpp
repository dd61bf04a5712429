#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "base/time.hpp"
#include "c_api/answer.hpp"
#include "c_api/process.hpp"
#include "net/descriptor.hpp"

namespace onceguard::c_api {

// Answers and events for a caller that must not block. Thread-safe.
class Queue {
 public:
  Queue();

  int descriptor() const { return doorbell_.get(); }
  bool is_inherited() const { return birth_.is_inherited(); }

  void push(AnswerPtr answer) noexcept;
  // Drops the line if the queue is long, since its reader may have stopped. False if it is closed.
  bool push_log_line(AnswerPtr line);
  // Null if there is none in time.
  AnswerPtr next(Duration timeout);

  void stop();
  // Gives back the grants that are in it, and those that come later.
  void close();

 private:
  AnswerPtr take_first();

  const Birth birth_;
  const net::Descriptor doorbell_;

  // Guards the members below.
  std::mutex mutex_;
  std::condition_variable changed_;
  AnswerPtr first_;
  Answer* last_ = nullptr;
  std::size_t size_ = 0;
  bool is_stopped_ = false;
  bool is_closed_ = false;
};

using QueuePtr = std::shared_ptr<Queue>;

}  // namespace onceguard::c_api
