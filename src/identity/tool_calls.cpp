#include "identity/tool_calls.hpp"

#include "formats/json_parts.hpp"
#include "identity/key.hpp"
#include "identity/obstacles.hpp"

namespace onceguard::identity {
namespace {

using McpKind = formats::McpMessage::Kind;

bool may_be_guarded(const formats::McpMessage& message, const policy::Route& route) {
  return message.kind == McpKind::unreadable ||
         (message.kind == McpKind::tool_call && route.takes_tool(message.tool));
}

}  // namespace

std::optional<Interruption> interruption_in(ParsedRequest& parsed) {
  const http::RequestView& request = parsed.request();
  if (request.method == "DELETE" && http::find_header(request.headers, formats::mcp_session_header))
    return Interruption{};
  const formats::McpMessage& message = parsed.mcp_message();
  if (message.kind != McpKind::cancellation || message.id.empty()) return std::nullopt;
  return Interruption{std::string{message.id}};
}

bool may_call_guarded_tool(ParsedRequest& parsed) {
  if (parsed.request().body.empty() || parsed.request().method == "DELETE") return false;
  const formats::McpMessage& message = parsed.mcp_message();
  if (message.kind != McpKind::batch) return may_be_guarded(message, parsed.route());
  for (formats::JsonParts batch{message.whole}; const auto one = batch.next();) {
    if (may_be_guarded(formats::read_mcp_message(one->value, parsed.rules().limits.json_depth),
                       parsed.route())) {
      return true;
    }
  }
  return false;
}

bool is_routine_mcp_message(ParsedRequest& parsed) {
  const McpKind kind = parsed.mcp_message().kind;
  return kind == McpKind::routine || kind == McpKind::cancellation;
}

std::optional<Identity> obstacle_to_tool_call(ParsedRequest& parsed) {
  using policy::Outcome;
  if (interruption_in(parsed)) return blocked(Outcome::unprotected, "it is no tool call");
  if (!parsed.decoded_body()) return past_a_limit(formats::Lookup::State::too_large, parsed);
  const formats::McpMessage& message = parsed.mcp_message();
  if (message.kind == McpKind::batch)
    return blocked(Outcome::bad_request, "a guarded tool cannot be called in a batch");
  if (message.kind != McpKind::tool_call) {
    return blocked(Outcome::bad_request,
                   "the body is not valid JSON, is past limits.json_depth, repeats a member or "
                   "names no tool");
  }
  if (message.id.empty() || message.id.size() > longest_key)
    return blocked(Outcome::bad_request, "a tool call needs an id of at most 255 bytes");
  return std::nullopt;
}

}  // namespace onceguard::identity
