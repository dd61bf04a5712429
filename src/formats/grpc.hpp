#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/coding.hpp"
#include "http/message.hpp"

// gRPC over HTTP: its messages, their compression, and its status.
namespace onceguard::formats {

inline constexpr std::string_view grpc_media_type = "application/grpc";
// The reason for a refusal that gRPC has a status of its own for.
inline constexpr std::string_view unknown_grpc_coding = "grpc-encoding must be gzip or deflate";

// By Content-Type. gRPC-Web is not gRPC here.
bool is_grpc(http::Headers headers);
// Whether its messages are also protobuf, and not JSON or the like.
bool is_grpc_with_protobuf(http::Headers headers);

// One message as it is sent.
struct GrpcFrame {
  // 0 if the message is plain, and 1 if it is compressed.
  unsigned char flags = 0;
  std::string_view bytes;
};

// Takes the first message off the front of a body. Empty if that is not whole.
std::optional<GrpcFrame> take_grpc_frame(std::string_view& body);

// What precedes a plain message of this size.
std::string grpc_prefix(std::size_t message_size);

// Whether a second message has begun in the body.
bool has_several_grpc_messages(std::string_view body);

struct GrpcMessage {
  enum class State : std::uint8_t { read, none, malformed, unknown_coding, too_large };

  State state = State::none;
  std::string_view sent;
  std::optional<std::string> inflated;

  std::string_view bytes() const { return inflated ? *inflated : sent; }
};

// The body's first message, inflated as grpc-encoding says to at most `largest` bytes.
GrpcMessage read_grpc_message(http::Headers headers, std::string_view body, std::size_t largest);

// The body with all its messages inflated. Empty if that fails, or makes it larger than `largest`.
std::optional<std::string> inflate_grpc_body(http::Headers headers, std::string_view body,
                                             std::size_t largest);

// By grpc-encoding, and by grpc-accept-encoding.
Codings applied_grpc_coding(http::Headers headers);
Codings accepted_grpc_codings(http::Headers request_headers);

enum class GrpcStatus : std::uint8_t {
  ok,
  cancelled,
  unknown,
  invalid_argument,
  deadline_exceeded,
  not_found,
  already_exists,
  permission_denied,
  resource_exhausted,
  failed_precondition,
  aborted,
  out_of_range,
  unimplemented,
  internal,
  unavailable,
  data_loss,
  unauthenticated,
};

// "ALREADY_EXISTS".
std::string_view name_of(GrpcStatus status);
// Takes a name in any letter case, or a number.
std::optional<GrpcStatus> parse_grpc_status(std::string_view text);

// From the trailers, or from the head of an answer that has nothing else. Empty if there is none.
std::optional<GrpcStatus> grpc_status_of(const http::AnswerView& answer);

// The HTTP status that an answer counts as. That is its own, unless it is a gRPC answer.
int counted_status_of(const http::AnswerView& answer);

// Adds grpc-status, and grpc-message unless the text is empty.
void add_grpc_status(std::vector<std::pair<std::string, std::string>>& fields, GrpcStatus status,
                     std::string_view text);

}  // namespace onceguard::formats
