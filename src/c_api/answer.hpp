#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include <onceguard/onceguard.h>

#include "base/task.hpp"
#include "http/message.hpp"

namespace onceguard::c_api {

// A grant on its way to the caller. The caller takes it or the library revokes it, never both.
struct Handover {
  enum class Fate { open, taken, revoked };

  bool take() { return settle_as(Fate::taken); }
  bool revoke() { return settle_as(Fate::revoked); }
  bool settle_as(Fate wanted) {
    Fate was = Fate::open;
    return fate.compare_exchange_strong(was, wanted) || was == wanted;
  }

  std::atomic<Fate> fate{Fate::open};
  // Ends the claim as not started. Call it after revoke(), from any thread.
  Task give_back;
};

// Owns the text that an onceguard_answer points to. Each operation makes its answer before it
// begins, so that it can still be answered when no memory is left.
class Answer : public onceguard_answer {
 public:
  struct Texts {
    std::string json;
    std::string id;
    std::string owner;
    std::string step_key;
    std::string code;
    std::string detail;
    std::string result;
  };

  // Until it is set, it says that the store is unavailable.
  explicit Answer(std::uint64_t given_tag = 0) noexcept;
  Answer(const Answer&) = delete;
  Answer& operator=(const Answer&) = delete;

  void set(int new_status, Texts texts) noexcept;
  // For an answer of the claims API that is empty or a problem.
  void set(const http::Answer& answer);
  void set_unavailable() noexcept;
  // Call it while an exception is being handled.
  void set_to_exception() noexcept;

  // Set in a grant that goes through a queue.
  std::shared_ptr<Handover> handover;
  // The next one in its queue.
  std::unique_ptr<Answer> next;

 private:
  Texts texts_;
};

using AnswerPtr = std::unique_ptr<Answer>;

// For a blocking caller, when not even an Answer can be made. It is never freed.
Answer& answer_without_memory();

}  // namespace onceguard::c_api
