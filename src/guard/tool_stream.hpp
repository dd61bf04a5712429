#pragma once

#include <cstddef>
#include <string_view>

namespace onceguard::guard {

// Follows the events that answer a tool call. Progress and the server's questions go to the client
// as they come, but the result must wait until it is recorded.
class ToolStream {
 public:
  // `held` is all of the stream that has not been passed on. Returns how much of it may be, which
  // the caller then takes off its front.
  std::size_t scan(std::string_view held, std::size_t max_depth);

  // The size of the result's event, which is first in what is held. Zero until it has come.
  std::size_t result_size() const { return result_size_; }
  // Whether the client will ask the server for the rest if the stream ends early.
  bool is_resumable() const { return is_resumable_; }

 private:
  std::size_t searched_ = 0;
  std::size_t result_size_ = 0;
  bool is_resumable_ = false;
};

}  // namespace onceguard::guard
