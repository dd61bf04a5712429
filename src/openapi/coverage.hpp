#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "observe/suggestion.hpp"
#include "openapi/document.hpp"

// An API's operations beside a config's routes.
namespace onceguard::openapi {

struct Coverage {
  std::size_t guarded = 0;
  std::size_t listed_as_unguarded = 0;
  std::vector<Operation> without_route;
  // Writes without a route, and routes without an operation.
  std::vector<std::string> faults;
  std::vector<std::string> warnings;
};

// With `service`, only that service's routes count.
Coverage check_coverage(const config::Config& config, const std::vector<Operation>& operations,
                        std::optional<std::size_t> service);

// Gives each write a route, or a place under `unguarded`.
observe::Proposal propose(const std::vector<Operation>& operations);

}  // namespace onceguard::openapi
