#pragma once

#include <string_view>
#include <vector>

#include "verify/request.hpp"

namespace onceguard::verify {

// The first write to each endpoint in a HAR file. A browser also records what its page sends to
// other sites, with their credentials, so all writes must go to one host unless `host` picks one.
// Throws std::invalid_argument: "<line>: <cause>".
std::vector<Request> read_har(std::string_view text, std::string_view host);

}  // namespace onceguard::verify
