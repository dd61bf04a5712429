#include "formats/json_rpc.hpp"

#include "base/text.hpp"
#include "formats/event_stream.hpp"
#include "formats/json_parts.hpp"
#include "formats/json_writer.hpp"

namespace onceguard::formats {

RpcMessage read_rpc_message(std::string_view text, std::size_t max_depth) {
  using Kind = RpcMessage::Kind;
  const auto whole = checked_json(text, max_depth);
  if (!whole) return {};
  if (!whole->starts_with('{'))
    return {whole->starts_with('[') ? Kind::batch : Kind::other, *whole};

  RpcMessage message{Kind::other, *whole};
  std::string_view method;
  for (JsonParts parts{*whole}; const auto part = parts.next();) {
    const std::string name = json_text(part->name).value_or("");
    std::string_view* const member = name == "id"       ? &message.id
                                     : name == "method" ? &method
                                     : name == "params" ? &message.params
                                     : name == "result" ? &message.result
                                     : name == "error"  ? &message.error
                                                        : nullptr;
    if (member == nullptr) continue;
    if (!member->empty() && *member != part->value) return {};
    *member = part->value;
  }
  if (message.id.starts_with('{') || message.id.starts_with('[')) message.id = {};
  // JSON-RPC 1.0 sends both members, and one of them is null.
  if (message.error == "null") message.error = {};
  if (auto name = json_text(method)) {
    message.kind = message.id.empty() ? Kind::notification : Kind::request;
    message.method = std::move(*name);
  } else if (!message.result.empty() || !message.error.empty()) {
    message.kind = Kind::response;
  }
  return message;
}

std::optional<std::string> find_rpc_response(http::Headers headers, std::string_view body,
                                             std::size_t max_depth) {
  std::optional<std::string> found;
  const auto consider = [&](std::string_view text) {
    const RpcMessage message = read_rpc_message(text, max_depth);
    if (message.kind == RpcMessage::Kind::response) found = message.whole;
  };
  if (!is_event_stream(headers)) {
    consider(body);
    return found;
  }
  for (std::string_view event; !(event = take_event(body)).empty();)
    consider(parse_event(event).data);
  return found;
}

std::optional<int> error_code_of(const RpcMessage& response) {
  const std::string_view code = json_member(response.error, "code").value;
  return code.empty() ? std::nullopt : parse_integer<int>(code);
}

std::string rpc_response(std::string_view id, std::string_view field, std::string_view value) {
  return JsonObject{}
      .text("jsonrpc", "2.0")
      .json("id", id.empty() ? "null" : id)
      .json(field, value)
      .str();
}

}  // namespace onceguard::formats
