#pragma once

#include <string_view>
#include <vector>

#include "policy/route.hpp"
#include "policy/route_index.hpp"

namespace onceguard::config {

// The `unguarded` list: writes that are meant to have no route, so that nothing warns of them.
class Unguarded {
 public:
  // Takes what a route's `match` takes. Throws std::invalid_argument with the cause.
  void add(std::string_view match);

  bool lists(std::string_view method, std::string_view target) const;
  // Only their names, methods and paths count.
  const std::vector<policy::Route>& entries() const { return entries_; }

 private:
  std::vector<policy::Route> entries_;
  policy::RouteIndex index_;
};

}  // namespace onceguard::config
