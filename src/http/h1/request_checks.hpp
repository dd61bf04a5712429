#pragma once

#include <string_view>

#include "http/head.hpp"

namespace onceguard::h1 {

// Checks Host and the target, and turns "http://host/path" into a Host and a path, so that what is
// matched against routes is what the upstream gets. Sets expects_continue and wants_tunnel.
// Returns what is wrong, or nothing. HTTP/2 uses it too, so that both refuse the same requests.
std::string_view normalise_request(http::Head& head);

}  // namespace onceguard::h1
