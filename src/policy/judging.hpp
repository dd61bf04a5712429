#pragma once

#include <string_view>

#include "core/transitions.hpp"
#include "http/message.hpp"
#include "policy/rules.hpp"

namespace onceguard::policy {

// What an answer says of the work: done, failed or unknown. See docs/reference/configuration.md.
// `whole` is false if its body is left out, and `target` is the request's.
core::Ending judge(const Route& route, const http::AnswerView& answer, bool whole,
                   const ParseLimits& limits, std::string_view target = {},
                   bool is_to_grpc_call = false);

// Whether judging an answer with this status may parse or inflate its body.
inline bool reads_body(const Route& route, int status) {
  return status == 503 || route.profile == Profile::jsonrpc || route.success ||
         !route.failure.empty() || route.mode == Mode::webhook;
}

}  // namespace onceguard::policy
