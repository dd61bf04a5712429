#pragma once

#include <optional>
#include <string>

#include "identity/identity.hpp"
#include "identity/parsed_request.hpp"

// What an mcp route makes of the requests to an MCP server.
namespace onceguard::identity {

// A request that would stop calls which are running.
struct Interruption {
  // The call's id, as it was written. Empty if the request ends the whole session.
  std::string call_id;
};

std::optional<Interruption> interruption_in(ParsedRequest& parsed);

// True of a body that we cannot read, since the server may be able to.
bool may_call_guarded_tool(ParsedRequest& parsed);

// Clients repeat such messages word for word, so a route that goes by content must not take them.
bool is_routine_mcp_message(ParsedRequest& parsed);

// Why the request is not one tool call that can be guarded. Empty if it is.
std::optional<Identity> obstacle_to_tool_call(ParsedRequest& parsed);

}  // namespace onceguard::identity
