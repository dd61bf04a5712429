#pragma once

#include "wire/head.hpp"

namespace onceguard::wire {

// Checks Host and the target, and turns "http://host/path" into a Host and a path, so that what is
// matched against routes is what the upstream gets. False if the request is malformed.
bool normalise_request(Head& head);

bool expects_continue(const Head& request);

}  // namespace onceguard::wire
