// Input: a stream of server-sent events, which is also read as one message to an MCP server.
#include <string>

#include "base/text.hpp"
#include "formats/event_stream.hpp"
#include "formats/json_parts.hpp"
#include "formats/mcp.hpp"
#include "fuzz.hpp"
#include "guard/rpc_replay.hpp"
#include "guard/tool_stream.hpp"

using namespace onceguard;
using namespace onceguard::formats;

namespace {

const policy::ParseLimits limits{.json_depth = 16};

// The data of the first response, if the stream arrives in pieces of this size.
std::string result_in_pieces(std::string_view input, std::size_t piece) {
  guard::ToolStream stream;
  std::string held;
  for (std::size_t at = 0; at < input.size() && stream.result_size() == 0; at += piece) {
    held += input.substr(at, piece);
    held.erase(0, stream.scan(held, limits.json_depth));
  }
  return parse_event(std::string_view{held}.substr(0, stream.result_size())).data;
}

void check_replays(std::string_view input, const char* type) {
  const http::Answer stored{200, {{"Content-Type", type}}, std::string{input}};
  http::Answer answer = stored;
  if (guard::replay_tool_result(answer, {"7", "note", true}, limits)) {
    // The added text may be nested deeper than anything that was stored.
    const RpcMessage response = read_rpc_message(answer.body, 2 * limits.json_depth);
    require(response.kind == RpcMessage::Kind::response && response.id == "7",
            "a replay is a response with the retry's id");
  }
  answer = stored;
  guard::replace_rpc_id(answer, "7", limits);
  if (const auto response = guard::rpc_response_in(answer, limits)) {
    const std::string_view id = read_rpc_message(*response, limits.json_depth).id;
    require(id.empty() || id == "7", "no response keeps its first id");
  }
}

void check_parts(std::string_view value) {
  const std::string array = concat({"[", value, "]"});
  require(!value.empty() && checked_json(array, limits.json_depth + 1),
          "each part is a whole value");
  for (JsonParts parts{value}; const auto part = parts.next();) check_parts(part->value);
}

}  // namespace

void check_input(std::string_view input) {
  const std::string result = result_in_pieces(input, input.size());
  require(result_in_pieces(input, 1) == result && result_in_pieces(input, 7) == result,
          "the result does not depend on how the stream is cut");
  check_replays(input, "text/event-stream");
  check_replays(input, "application/json");
  find_idempotency_key(read_mcp_message(input, limits.json_depth));
  if (const auto whole = checked_json(input, limits.json_depth)) check_parts(*whole);
}
