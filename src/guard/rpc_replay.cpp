#include "guard/rpc_replay.hpp"

#include "base/text.hpp"
#include "formats/event_stream.hpp"
#include "formats/json_parts.hpp"
#include "formats/mcp.hpp"
#include "guard/stored_answer.hpp"

namespace onceguard::guard {
namespace {

using formats::RpcMessage;

// The events lose their own ids, with which a client could resume the first caller's stream.
std::string events_under_id(std::string_view stream, std::string_view id, std::size_t max_depth) {
  std::string out;
  for (std::string_view text; !(text = formats::take_event(stream)).empty();) {
    const formats::Event event = formats::parse_event(text);
    const RpcMessage message = formats::read_rpc_message(event.data, max_depth);
    // The server's questions and its progress were for the first caller, and are long past.
    if (event.data.empty() || message.kind == RpcMessage::Kind::request ||
        message.method == "notifications/progress") {
      continue;
    }
    const bool is_response = message.kind == RpcMessage::Kind::response && !message.id.empty();
    formats::append_event(
        out, event.type,
        is_response ? formats::with_part_replaced(event.data, message.id, id) : event.data);
  }
  return out;
}

std::string result_for(std::string_view stored, const ToolReplay& replay) {
  std::string result{stored};
  const std::string_view content = formats::json_member(result, "content").value;
  if (!replay.note.empty() && content.starts_with('[')) {
    result = formats::with_part_replaced(
        result, content, formats::with_part_added(content, formats::text_content(replay.note)));
  }
  // The first call may have been made under an older version of the protocol.
  if (replay.needs_result_type && result.starts_with('{') &&
      formats::json_member(result, "resultType").value.empty()) {
    result = formats::with_part_added(result, R"("resultType":"complete")");
  }
  return result;
}

}  // namespace

void replace_rpc_id(http::Answer& answer, std::string_view id, const policy::ParseLimits& limits) {
  const std::vector<http::Header> headers = views_of(answer.headers);
  const auto body = formats::decode_body(headers, answer.body, limits.inflated_size).body;
  if (!body) return;
  if (formats::is_event_stream(headers))
    return replace_body(answer, events_under_id(*body, id, limits.json_depth));
  const std::string_view first_id = formats::read_rpc_message(*body, limits.json_depth).id;
  if (!first_id.empty() && first_id != id)
    replace_body(answer, formats::with_part_replaced(*body, first_id, id));
}

bool replay_tool_result(http::Answer& answer, const ToolReplay& replay,
                        const policy::ParseLimits& limits) {
  const auto text = rpc_response_in(answer, limits);
  if (!text) return answer.status >= 300;
  const RpcMessage response = formats::read_rpc_message(*text, limits.json_depth);
  replace_body(answer,
               response.error.empty()
                   ? formats::rpc_response(replay.id, "result", result_for(response.result, replay))
                   : formats::rpc_response(replay.id, "error", response.error));
  std::erase_if(answer.headers, [](const auto& one) { return iequals(one.first, "Content-Type"); });
  answer.headers.emplace_back("Content-Type", "application/json");
  return true;
}

std::optional<std::string> rpc_response_in(const http::Answer& answer,
                                           const policy::ParseLimits& limits) {
  const std::vector<http::Header> headers = views_of(answer.headers);
  const auto body = formats::decode_body(headers, answer.body, limits.inflated_size).body;
  return body ? formats::find_rpc_response(headers, *body, limits.json_depth) : std::nullopt;
}

}  // namespace onceguard::guard
