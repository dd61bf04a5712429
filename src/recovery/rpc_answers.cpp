#include "recovery/rpc_answers.hpp"

#include <vector>

#include "api/json_body.hpp"
#include "base/percent.hpp"
#include "base/text.hpp"
#include "formats/grpc.hpp"
#include "formats/json_parts.hpp"
#include "formats/json_writer.hpp"
#include "formats/mcp.hpp"
#include "guard/rpc_replay.hpp"
#include "guard/stored_answer.hpp"

namespace onceguard::recovery {

http::Answer read_grpc_answer(std::string_view json) {
  const api::JsonBody given{json, {"status", "message", "reply_hex"}, "answer.grpc"};
  const auto status = formats::parse_grpc_status(given.text("status").value_or("OK"));
  if (!status) throw api::BadField("answer.grpc.status", "must be a gRPC status, such as OK");
  http::Answer answer{200, {{"Content-Type", std::string{formats::grpc_media_type}}}};
  for (const std::string& hex : given.texts("reply_hex")) {
    const auto reply = from_hex(hex);
    if (!reply) throw api::BadField("answer.grpc.reply_hex", "must be hex digits");
    append(answer.body, {formats::grpc_prefix(reply->size()), *reply});
  }
  // A unary client fails if it is told OK and gets no message.
  if (status == formats::GrpcStatus::ok && given.json("reply_hex").value_or("null") == "null")
    throw api::BadField("answer.grpc.reply_hex", R"(must be given with OK; an empty reply is "")");
  formats::add_grpc_status(answer.trailers, *status, given.text("message").value_or(""));
  return answer;
}

http::Answer read_tool_result(std::string_view json) {
  const auto text = formats::json_text(json);
  if (!text && !formats::json_member(json, "content").value.starts_with('['))
    throw api::BadField("answer.tool_result", "must be a text, or an object with a `content` list");
  return {200,
          {{"Content-Type", "application/json"}},
          formats::rpc_response("0", "result", text ? formats::text_result(*text) : json)};
}

std::optional<std::string> grpc_answer_json(const http::Answer& answer) {
  const std::vector<http::Header> headers = guard::views_of(answer.headers);
  const std::vector<http::Header> trailers = guard::views_of(answer.trailers);
  const auto status = formats::grpc_status_of({answer.status, headers, answer.body, trailers});
  if (!status) return std::nullopt;
  formats::JsonObject object;
  object.text("status", name_of(*status));
  if (const auto text = http::find_header(trailers.empty() ? headers : trailers, "grpc-message"))
    object.text("message", percent_decode(*text).value_or(std::string{*text}));
  std::vector<std::string> replies;
  std::string_view body = answer.body;
  while (const auto frame = formats::take_grpc_frame(body))
    replies.push_back(formats::json_string(to_hex(frame->bytes)));
  return object.json("reply_hex", formats::json_array(replies)).str();
}

std::optional<std::string> tool_result_json(const http::Answer& answer) {
  const policy::ParseLimits limits;
  const std::string response = guard::rpc_response_in(answer, limits).value_or("");
  const std::string_view result = formats::read_rpc_message(response, limits.json_depth).result;
  if (!formats::json_member(result, "content").value.starts_with('[') || !api::is_json(result))
    return std::nullopt;
  // A record is printed on one line, and no JSON string holds a raw line break.
  std::string line{result};
  std::erase_if(line, [](char c) { return c == '\n' || c == '\r'; });
  return line;
}

}  // namespace onceguard::recovery
