#pragma once

#include <string>

#include "guard/profiles.hpp"
#include "policy/retrying.hpp"

// Refusals as gRPC clients and models read them.
namespace onceguard::guard {

// Makes the answer a head that carries a gRPC status and nothing else. Only that kind of answer
// lets a client's retry policy try again.
void write_grpc_refusal(http::Answer& answer, const Refusal& refusal, const Wording& wording,
                        const policy::RetryAdvice& advice);

// The JSON-RPC response, whose result has `isError` and tells a model what to do next.
std::string tool_refusal(http::Headers request_headers, const Refusal& refusal,
                         const Wording& wording);

}  // namespace onceguard::guard
