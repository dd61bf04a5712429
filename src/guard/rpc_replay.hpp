#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "http/message.hpp"
#include "policy/rules.hpp"

// Makes the stored answer to one JSON-RPC request into the answer to its duplicate.
namespace onceguard::guard {

// Gives each response in the answer this `id`, as written. Any other answer stays as it is.
void replace_rpc_id(http::Answer& answer, std::string_view id, const policy::ParseLimits& limits);

// The response that an answer holds, as its body or in a stream of events.
std::optional<std::string> rpc_response_in(const http::Answer& answer,
                                           const policy::ParseLimits& limits);

struct ToolReplay {
  std::string_view id;
  // A text to add at the end of the result, or empty.
  std::string_view note;
  bool needs_result_type = false;
};

// Leaves only the response, as JSON. False if the answer is a success that has none.
bool replay_tool_result(http::Answer& answer, const ToolReplay& replay,
                        const policy::ParseLimits& limits);

}  // namespace onceguard::guard
