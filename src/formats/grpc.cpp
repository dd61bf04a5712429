#include "formats/grpc.hpp"

#include <algorithm>
#include <array>

#include "base/crypto.hpp"
#include "base/text.hpp"

namespace onceguard::formats {
namespace {

constexpr std::size_t grpc_prefix_size = 5;

struct StatusRow {
  std::string_view name;
  // 504 says that the work may have run: a proxy or the server's own runtime sends these as well.
  int counts_as;
};

constexpr std::array<StatusRow, 17> grpc_statuses{{
    {"OK", 200},
    {"CANCELLED", 504},
    {"UNKNOWN", 500},
    {"INVALID_ARGUMENT", 400},
    {"DEADLINE_EXCEEDED", 504},
    {"NOT_FOUND", 400},
    {"ALREADY_EXISTS", 400},
    {"PERMISSION_DENIED", 400},
    {"RESOURCE_EXHAUSTED", 504},
    {"FAILED_PRECONDITION", 400},
    {"ABORTED", 400},
    {"OUT_OF_RANGE", 400},
    {"UNIMPLEMENTED", 400},
    {"INTERNAL", 500},
    {"UNAVAILABLE", 504},
    {"DATA_LOSS", 500},
    {"UNAUTHENTICATED", 400},
}};

// What follows "application/grpc" in the media type. Empty if it is another type.
std::optional<std::string_view> grpc_subtype(http::Headers headers) {
  std::string_view type = http::find_header(headers, "Content-Type").value_or("");
  if (!istarts_with(type, grpc_media_type)) return std::nullopt;
  type.remove_prefix(grpc_media_type.size());
  type = trim(take_until(type, ';'));
  return type.empty() || type.starts_with('+') ? std::optional{type} : std::nullopt;
}

// gRPC names its codings as HTTP does.
http::Header as_content_encoding(http::Headers headers) {
  return {"Content-Encoding", http::find_header(headers, "grpc-encoding").value_or("")};
}

GrpcMessage inflate_frame(http::Headers headers, const GrpcFrame& frame, std::size_t largest) {
  using State = GrpcMessage::State;
  if (frame.flags == 0) return {State::read, frame.bytes};
  const http::Header encoding = as_content_encoding(headers);
  const Codings applied = applied_codings({&encoding, 1});
  if (frame.flags != 1 || applied == 0) return {State::malformed};
  if ((applied & coding::other) != 0) return {State::unknown_coding};
  Decoded decoded = decode_body({&encoding, 1}, frame.bytes, largest);
  if (!decoded.body) return {decoded.is_too_large ? State::too_large : State::malformed};
  return {State::read, frame.bytes, std::move(decoded.body)};
}

}  // namespace

bool is_grpc(http::Headers headers) {
  return grpc_subtype(headers).has_value();
}

bool is_grpc_with_protobuf(http::Headers headers) {
  const auto subtype = grpc_subtype(headers);
  return subtype && (subtype->empty() || iequals(*subtype, "+proto"));
}

std::optional<GrpcFrame> take_grpc_frame(std::string_view& body) {
  if (body.size() < grpc_prefix_size) return std::nullopt;
  std::size_t size = 0;
  for (const char byte : body.substr(1, grpc_prefix_size - 1))
    size = size << 8 | static_cast<unsigned char>(byte);
  if (size > body.size() - grpc_prefix_size) return std::nullopt;
  const GrpcFrame frame{static_cast<unsigned char>(body.front()),
                        body.substr(grpc_prefix_size, size)};
  body.remove_prefix(grpc_prefix_size + size);
  return frame;
}

std::string grpc_prefix(std::size_t message_size) {
  std::string prefix(grpc_prefix_size, '\0');
  for (std::size_t at = grpc_prefix_size - 1; at > 0; --at, message_size >>= 8)
    prefix[at] = static_cast<char>(message_size & 0xff);
  return prefix;
}

bool has_several_grpc_messages(std::string_view body) {
  return take_grpc_frame(body) && !body.empty();
}

GrpcMessage read_grpc_message(http::Headers headers, std::string_view body, std::size_t largest) {
  if (body.empty()) return {};
  const auto frame = take_grpc_frame(body);
  return frame ? inflate_frame(headers, *frame, largest)
               : GrpcMessage{GrpcMessage::State::malformed};
}

std::optional<std::string> inflate_grpc_body(http::Headers headers, std::string_view body,
                                             std::size_t largest) {
  std::string plain;
  while (const auto frame = take_grpc_frame(body)) {
    const GrpcMessage message = inflate_frame(headers, *frame, largest - plain.size());
    if (message.state != GrpcMessage::State::read) return std::nullopt;
    append(plain, {grpc_prefix(message.bytes().size()), message.bytes()});
    if (plain.size() > largest) return std::nullopt;
  }
  return body.empty() ? std::optional{std::move(plain)} : std::nullopt;
}

Codings applied_grpc_coding(http::Headers headers) {
  const http::Header encoding = as_content_encoding(headers);
  return encoding.value.empty() ? 0 : applied_codings({&encoding, 1});
}

Codings accepted_grpc_codings(http::Headers request_headers) {
  const http::Header accepted{
      "Accept-Encoding", http::find_header(request_headers, "grpc-accept-encoding").value_or("")};
  return accepted_codings({&accepted, 1});
}

std::string_view name_of(GrpcStatus status) {
  return grpc_statuses.at(static_cast<std::size_t>(status)).name;
}

std::optional<GrpcStatus> parse_grpc_status(std::string_view text) {
  const auto is_named = [text](const StatusRow& row) { return iequals(row.name, text); };
  auto code = parse_integer<std::size_t>(text);
  if (!code) code = std::ranges::find_if(grpc_statuses, is_named) - grpc_statuses.begin();
  if (*code >= grpc_statuses.size()) return std::nullopt;
  return static_cast<GrpcStatus>(*code);
}

std::optional<GrpcStatus> grpc_status_of(const http::AnswerView& answer) {
  const bool is_only_a_head = answer.trailers.empty() && answer.body.empty();
  const auto text =
      http::find_header(is_only_a_head ? answer.headers : answer.trailers, "grpc-status");
  if (!text) return std::nullopt;
  // Clients read a code that they do not know as UNKNOWN.
  return parse_integer<unsigned>(*text) ? parse_grpc_status(*text).value_or(GrpcStatus::unknown)
                                        : GrpcStatus::unknown;
}

int counted_status_of(const http::AnswerView& answer) {
  if (answer.status != 200 || !is_grpc(answer.headers)) return answer.status;
  const GrpcStatus status = grpc_status_of(answer).value_or(GrpcStatus::unavailable);
  return grpc_statuses.at(static_cast<std::size_t>(status)).counts_as;
}

void add_grpc_status(std::vector<std::pair<std::string, std::string>>& fields, GrpcStatus status,
                     std::string_view text) {
  fields.emplace_back("grpc-status", std::to_string(static_cast<int>(status)));
  std::string escaped;
  for (const char c : trim(text)) {
    if (c >= ' ' && c <= '~' && c != '%') {
      escaped += c;
    } else {
      append_hex(escaped += '%', {&c, 1});
    }
  }
  if (!escaped.empty()) fields.emplace_back("grpc-message", std::move(escaped));
}

}  // namespace onceguard::formats
