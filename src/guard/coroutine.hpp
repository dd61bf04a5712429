#pragma once

#include <atomic>
#include <coroutine>
#include <functional>
#include <type_traits>
#include <utility>

namespace onceguard::guard {

// A coroutine that waits for operations with callbacks. It begins at the first resume().
//
// An operation is started only after the coroutine has suspended, so its callback may run at once
// or on another thread. Copies of this handle share the frame, and the callback holds one. So a
// callback that is dropped at shutdown frees the coroutine that waits for it.
class [[nodiscard]] Coroutine {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct promise_type {
    Coroutine get_return_object() { return Coroutine{Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }

    std::atomic<int> owners{0};
    // Starts the operation that the coroutine has just suspended for.
    std::function<void(const Coroutine&)> start_step;
  };

  Coroutine(const Coroutine& other) : Coroutine(other.handle_) {}
  Coroutine(Coroutine&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  ~Coroutine() {
    if (handle_ && --handle_.promise().owners == 0) handle_.destroy();
  }

  void resume() const {
    handle_.resume();
    if (const auto start = std::exchange(handle_.promise().start_step, nullptr)) start(*this);
  }

 private:
  explicit Coroutine(Handle handle) : handle_(handle) { ++handle_.promise().owners; }

  Handle handle_;
};

template <class Result, class Start>
struct [[nodiscard]] Step {
  // GCC 12 may copy a temporary of a co_await expression bit by bit, and destroy it twice.
  static_assert(std::is_trivially_copyable_v<Start>, "capture only pointers and references");

  bool await_ready() const { return is_done; }
  void await_suspend(Coroutine::Handle handle) {
    handle.promise().start_step = [this](const Coroutine& coroutine) {
      // A copy, because the callback may destroy this step before `start` has returned.
      Start{start}([this, owner = coroutine](auto&&... given) {
        ((this->result = &given), ...);
        owner.resume();
      });
    };
  }
  // It is valid until the coroutine suspends again.
  std::add_rvalue_reference_t<Result> await_resume() const {
    if constexpr (!std::is_void_v<Result>) return std::move(*result);
  }

  Start start;
  bool is_done = false;
  Result* result = nullptr;
};

// `co_await step<Result>(start)` calls start(callback), and gives what the callback is called with.
// A step without a result may be done already, and then nothing is started.
template <class Result = void, class Start>
Step<Result, Start> step(Start start, bool is_done = false) {
  return {start, is_done};
}

}  // namespace onceguard::guard
