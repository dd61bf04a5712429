#include "guard/tool_stream.hpp"

#include <utility>

#include "formats/event_stream.hpp"
#include "formats/json_rpc.hpp"

namespace onceguard::guard {

std::size_t ToolStream::scan(std::string_view held, std::size_t max_depth) {
  std::size_t passable = 0;
  while (const std::size_t size = formats::size_of_first_event(held, std::exchange(searched_, 0))) {
    const formats::Event event = formats::parse_event(held.substr(0, size));
    if (formats::read_rpc_message(event.data, max_depth).kind ==
        formats::RpcMessage::Kind::response) {
      result_size_ = size;
      return passable;
    }
    is_resumable_ = is_resumable_ || event.has_id;
    passable += size;
    held.remove_prefix(size);
  }
  searched_ = held.size();
  return passable;
}

}  // namespace onceguard::guard
