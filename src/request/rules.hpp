#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace onceguard::request {

// One policy, and the requests that it applies to.
struct Route {
  std::string name;
  Duration timeout = std::chrono::seconds{30};
  Duration linger = std::chrono::minutes{5};
  std::size_t max_body = 16 << 20;
  std::size_t max_result = 1 << 20;
};

// Everything that a gate goes by. Immutable once built; a reload builds another.
struct Rules {
  std::vector<Route> routes;
  std::string namespace_name;

  // Whether this peer's X-Forwarded-* headers are to be believed.
  bool trusts(std::string_view peer_address) const;
};

}  // namespace onceguard::request
