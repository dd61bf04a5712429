#pragma once

#include <optional>
#include <string>

#include "observe/census.hpp"
#include "observe/suggestion.hpp"

// From what was observed to the routes that would stop it.
namespace onceguard::observe {

// Such as "POST /orders/{id}/pay", or "POST /mcp charge" for a tool.
std::string title_of(const Name& name);

// Empty if the endpoint had neither repeats nor keys.
std::optional<Suggestion> suggest_for(const Endpoint& endpoint);

Proposal propose(const Report& report);

}  // namespace onceguard::observe
