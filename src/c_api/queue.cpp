#include "c_api/queue.hpp"

#include <sys/eventfd.h>

#include <system_error>
#include <utility>

namespace onceguard::c_api {
namespace {

constexpr std::size_t most_unread_log_lines = 1000;

void discard(const Answer& answer) noexcept {
  if (!answer.handover || !answer.handover->revoke()) return;
  try {
    answer.handover->give_back();
  } catch (const std::bad_alloc&) {
    // The claim is kept until its store closes, which is safe.
    return;
  }
}

}  // namespace

Queue::Queue() : doorbell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!doorbell_) throw std::system_error(errno, std::generic_category(), "eventfd");
}

void Queue::push(AnswerPtr answer) noexcept {
  std::unique_lock lock{mutex_};
  if (is_closed_) {
    lock.unlock();
    return discard(*answer);
  }
  AnswerPtr& end = first_ ? last_->next : first_;
  end = std::move(answer);
  last_ = end.get();
  if (++size_ == 1) eventfd_write(doorbell_.get(), 1);
  lock.unlock();
  changed_.notify_one();
}

bool Queue::push_log_line(AnswerPtr line) {
  {
    const std::lock_guard lock{mutex_};
    if (is_closed_) return false;
    if (size_ >= most_unread_log_lines) return true;
  }
  push(std::move(line));
  return true;
}

AnswerPtr Queue::next(Duration timeout) {
  std::unique_lock lock{mutex_};
  if (timeout > Duration::zero())
    changed_.wait_for(lock, timeout, [this] { return first_ || is_stopped_; });
  AnswerPtr answer = take_first();
  if (answer && answer->handover && !answer->handover->take()) answer->set_unavailable();
  return answer;
}

void Queue::stop() {
  const std::lock_guard lock{mutex_};
  is_stopped_ = true;
  eventfd_write(doorbell_.get(), 1);
  changed_.notify_all();
}

void Queue::close() {
  std::unique_lock lock{mutex_};
  is_closed_ = true;
  AnswerPtr unread = std::move(first_);
  lock.unlock();
  for (; unread; unread = std::move(unread->next)) discard(*unread);
}

AnswerPtr Queue::take_first() {
  if (!first_) return nullptr;
  AnswerPtr answer = std::move(first_);
  first_ = std::move(answer->next);
  if (eventfd_t rings = 0; --size_ == 0 && !is_stopped_) eventfd_read(doorbell_.get(), &rings);
  return answer;
}

}  // namespace onceguard::c_api
