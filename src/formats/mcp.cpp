#include "formats/mcp.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/json.hpp"
#include "formats/json_parts.hpp"
#include "formats/json_writer.hpp"

namespace onceguard::formats {
namespace {

constexpr std::string_view mcp_version_header = "MCP-Protocol-Version";

bool is_routine_method(std::string_view method) {
  constexpr std::array<std::string_view, 11> families{
      "initialize", "ping",       "server",  "notifications", "tools",        "resources",
      "prompts",    "completion", "logging", "tasks",         "subscriptions"};
  return std::ranges::count(families, take_until(method, '/')) > 0;
}

McpMessage read_tool_call(const RpcMessage& request) {
  const JsonMember name = json_member(request.params, "name");
  const JsonMember arguments = json_member(request.params, "arguments");
  auto tool = json_text(name.value);
  if (!tool || name.is_repeated || arguments.is_repeated) return {.id = request.id};
  const bool has_arguments = !arguments.value.empty() && arguments.value != "null";
  return {McpMessage::Kind::tool_call,
          request.whole,
          request.id,
          std::move(*tool),
          request.params,
          has_arguments ? arguments.value : "{}"};
}

}  // namespace

bool is_mcp_request(http::Headers headers) {
  // Only its Accept shows that an `initialize` is one of MCP.
  return std::ranges::any_of(headers, [](const http::Header& header) {
    return iequals(header.name, mcp_session_header) || iequals(header.name, mcp_version_header) ||
           (iequals(header.name, "Accept") &&
            header.value.find("text/event-stream") != std::string_view::npos);
  });
}

bool needs_result_type(http::Headers request_headers) {
  return http::find_header(request_headers, mcp_version_header).value_or("") >= "2026-07-28";
}

McpMessage read_mcp_message(std::string_view body, std::size_t max_depth) {
  using Kind = McpMessage::Kind;
  const RpcMessage message = read_rpc_message(body, max_depth);
  if (message.kind == RpcMessage::Kind::unreadable) return {};
  if (message.kind == RpcMessage::Kind::batch) return {Kind::batch, message.whole};
  if (message.method == "tools/call") return read_tool_call(message);
  if (message.method == "notifications/cancelled")
    return {Kind::cancellation, message.whole, json_member(message.params, "requestId").value};
  const bool is_routine =
      message.kind == RpcMessage::Kind::response || is_routine_method(message.method);
  return {is_routine ? Kind::routine : Kind::other, message.whole, message.id};
}

Lookup find_idempotency_key(const McpMessage& call) {
  static const Source first = parse_source("json:/0");
  Lookup found;
  for (const std::string_view place :
       {call.params, json_member(call.params, "_meta").value, call.arguments}) {
    for (JsonParts parts{place}; const auto part = parts.next();) {
      const std::string name = json_text(part->name).value_or("");
      if (name != "idempotency_key" && name != "idempotencyKey") continue;
      if (part->value == "null" || part->value == R"("")") continue;
      Lookup one = find_in_json(concat({"[", part->value, "]"}), first, 1);
      one.state == Lookup::State::present ? found.add(std::move(one.text)) : found.add_unusable();
    }
  }
  return found;
}

bool asks_for_input(std::string_view result) {
  return json_text(json_member(result, "resultType").value) == "input_required";
}

std::string text_content(std::string_view text) {
  return JsonObject{}.text("type", "text").text("text", text).str();
}

std::string text_result(std::string_view text) {
  return JsonObject{}.json("content", json_array({text_content(text)})).str();
}

}  // namespace onceguard::formats
