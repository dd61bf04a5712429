#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "formats/json_rpc.hpp"
#include "formats/lookup.hpp"
#include "http/message.hpp"

// The Model Context Protocol, over its Streamable HTTP transport.
namespace onceguard::formats {

inline constexpr std::string_view mcp_session_header = "Mcp-Session-Id";

// Whether the headers are such as an MCP client sends. Reads no body.
bool is_mcp_request(http::Headers headers);

// Whether this client needs each result to have a `resultType`.
bool needs_result_type(http::Headers request_headers);

// What a client's POST holds. The views are JSON as it was written, and point into the body.
struct McpMessage {
  enum class Kind : std::uint8_t {
    // The server may read a tool call in it, but we cannot.
    unreadable,
    tool_call,
    cancellation,
    // Any other message that the protocol itself defines, such as `initialize` or `tools/list`.
    routine,
    batch,
    other,
  };

  Kind kind = Kind::unreadable;
  std::string_view whole;
  // In a cancellation, the id of the call to cancel.
  std::string_view id;
  // Of a tool call.
  std::string tool;
  std::string_view params;
  std::string_view arguments;
};

McpMessage read_mcp_message(std::string_view body, std::size_t max_depth);

// `idempotency_key` or `idempotencyKey`, in the call's params, their `_meta` or its arguments. Null
// and the empty string count as missing, since models fill optional arguments with them.
Lookup find_idempotency_key(const McpMessage& call);

// Whether the result asks the client to send the call again with more input.
bool asks_for_input(std::string_view result);

// A content block, and a whole result that is made of one.
std::string text_content(std::string_view text);
std::string text_result(std::string_view text);

}  // namespace onceguard::formats
