#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/message.hpp"

namespace onceguard::formats {

// One JSON-RPC message. Its members are JSON as it was written, or empty, and point into its text.
struct RpcMessage {
  enum class Kind : std::uint8_t {
    // No JSON, or an object that repeats one of the members below, so that parsers may disagree.
    unreadable,
    request,
    notification,
    response,
    batch,
    other,
  };

  Kind kind = Kind::unreadable;
  std::string_view whole;
  // Only if it is a string, a number or null.
  std::string_view id;
  std::string_view params;
  std::string_view result;
  std::string_view error;
  // Without its quotes and escapes.
  std::string method;
};

RpcMessage read_rpc_message(std::string_view text, std::size_t max_depth);

// The response in a decoded answer: its body, or the last one in its stream of events.
std::optional<std::string> find_rpc_response(http::Headers headers, std::string_view body,
                                             std::size_t max_depth);

// Empty unless the message is an error with a code.
std::optional<int> error_code_of(const RpcMessage& response);

// `field` is "result" or "error". The other two are JSON.
std::string rpc_response(std::string_view id, std::string_view field, std::string_view value);

}  // namespace onceguard::formats
