#include "stores/relay.hpp"

#include <list>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

namespace onceguard::stores {
namespace {

class Mailbox : public std::enable_shared_from_this<Mailbox> {
 public:
  explicit Mailbox(core::Scheduler& loop) : loop_(&loop) {}

  void deliver(Task task) {
    const std::lock_guard lock{mutex_};
    if (loop_ == nullptr) return;
    tasks_.push_back(std::move(task));
    if (tasks_.size() == 1) loop_->post([self = shared_from_this()] { self->run_tasks(); });
  }

  void close() {
    const std::lock_guard lock{mutex_};
    loop_ = nullptr;
    tasks_.clear();
  }

 private:
  void run_tasks() {
    std::vector<Task> tasks;
    {
      const std::lock_guard lock{mutex_};
      tasks.swap(tasks_);
    }
    for (const Task& task : tasks) task();
  }

  std::mutex mutex_;
  core::Scheduler* loop_;
  std::vector<Task> tasks_;
};

class Relay final : public core::Store {
 public:
  Relay(core::Scheduler& loop, core::Store& threaded)
      : threaded_(threaded), mailbox_(std::make_shared<Mailbox>(loop)) {}
  ~Relay() override { mailbox_->close(); }

  void submit(core::Command command, Callback callback) override {
    outgoing_.emplace_back(std::move(command), std::move(callback));
    if (outgoing_.size() == 1) mailbox_->deliver([this] { hand_over(); });
  }

  void scan(core::ScanRequest request, ScanCallback callback) override {
    threaded_.scan(std::move(request), on_the_loop(std::move(callback)));
  }

 private:
  // The callback stays in `parked_`, so that what it captured is only ever touched on the loop.
  template <class Result>
  std::function<void(Result)> on_the_loop(std::function<void(Result)> callback) {
    auto& parked = std::get<Parked<Result>>(parked_);
    parked.push_front(std::move(callback));
    return [mailbox = mailbox_, &parked, place = parked.begin()](Result result) {
      mailbox->deliver([&parked, place, result = std::move(result)]() mutable {
        const auto waiting = std::move(*place);
        parked.erase(place);
        waiting(std::move(result));
      });
    };
  }

  void hand_over() {
    for (auto& [command, callback] : outgoing_) {
      threaded_.submit(std::move(command), on_the_loop(std::move(callback)));
    }
    outgoing_.clear();
  }

  template <class Result>
  using Parked = std::list<std::function<void(Result)>>;

  core::Store& threaded_;
  std::shared_ptr<Mailbox> mailbox_;
  std::vector<std::pair<core::Command, Callback>> outgoing_;
  std::tuple<Parked<core::Reply>, Parked<core::ScanPage>> parked_;
};

}  // namespace

std::unique_ptr<core::Store> relay_to(core::Scheduler& loop, core::Store& threaded) {
  return std::make_unique<Relay>(loop, threaded);
}

}  // namespace onceguard::stores
