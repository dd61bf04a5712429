#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "http/message.hpp"

// gRPC replies and tool results, as services and operators give them and see them.
namespace onceguard::recovery {

// Both read a member of an `answer`, and throw api::BadField.
http::Answer read_grpc_answer(std::string_view json);
http::Answer read_tool_result(std::string_view json);

// The JSON of the same two members. Each is empty if the answer is of another kind.
std::optional<std::string> grpc_answer_json(const http::Answer& answer);
std::optional<std::string> tool_result_json(const http::Answer& answer);

}  // namespace onceguard::recovery
