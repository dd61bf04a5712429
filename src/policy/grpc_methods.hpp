#pragma once

#include <string_view>

#include "formats/proto_message.hpp"
#include "policy/route.hpp"
#include "policy/route_parts.hpp"

// A route's gRPC methods, as its descriptors have them.
namespace onceguard::policy {

// The method that a request with this target calls. Null if the route's descriptors lack it.
const formats::ProtoSchema::Method* method_called(const Route& route, std::string_view target);

// Each has no message if the method is not known.
formats::ProtoType request_type(const Route& route, std::string_view target);
formats::ProtoType reply_type(const Route& route, std::string_view target);

bool matches_a_method(const Route& route);

// Fails unless a message of one of the route's methods can have the source. A misspelt field would
// otherwise leave the route unguarded without a sign.
void check_proto_source(const Blame& blame, std::string_view setting, const Route& route,
                        const formats::Source& source);

}  // namespace onceguard::policy
