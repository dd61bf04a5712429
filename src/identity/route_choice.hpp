#pragma once

#include "http/message.hpp"
#include "policy/rules.hpp"

namespace onceguard::identity {

// `first` is what Rules::find_route gave. Returns it or the next route that matches, whichever is
// the first whose `when` and `tools` the request meets; else null. No route takes a gRPC stream.
const policy::Route* choose_route(const policy::Rules& rules, const policy::Route& first,
                                  const http::RequestView& request);

// False if the headers and the target already show that the request has no key.
bool needs_body(const policy::Rules& rules, const policy::Route& first,
                const http::RequestView& request);

// Whether a gRPC call whose body begins so is a stream of requests.
bool is_grpc_stream(const policy::Route& route, const http::RequestView& request);

// Whether a gRPC call that has sent this much and then falls silent is to count as a stream whose
// client waits for a reply. It would pass unguarded, so this is false wherever a unary call is
// likelier.
bool may_be_silent_grpc_stream(const policy::Route& route, const http::RequestView& request);

}  // namespace onceguard::identity
