#pragma once

#include <vector>

#include "policy/spec.hpp"

// The steps of build_rules(), in their order. Each throws RulesError.
namespace onceguard::policy {

std::vector<Service> build_services(const RulesSpec& spec);

// Resolves spec.routes[index] against `defaults` and the defaults of its mode. It needs the
// messages and the services of `rules`.
Route build_route(const RulesSpec& spec, std::size_t index, const Rules& rules);

// Finds what is wrong with a default even if no route uses it.
void check_defaults(const RulesSpec& spec, std::size_t service, const Rules& rules);

// Refuses a route whose requests all go to earlier routes or to a service, because
// its author would wrongly believe that its settings apply.
void check_routes_are_reachable(const Rules& rules);

}  // namespace onceguard::policy
