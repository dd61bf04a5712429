#include "base/text.hpp"
#include "observe/census.hpp"
#include "openapi/coverage.hpp"

namespace onceguard::openapi {
namespace {

using observe::Suggestion;

// Empty if it needs a route.
std::string_view why_unguarded(const Operation& operation) {
  if (!operation.key_source.empty()) return {};
  if (operation.method == "PUT" || operation.method == "DELETE")
    return "By HTTP's rules it is safe to repeat. Give it a route if yours is not.";
  return operation.method == "POST" && !operation.creates &&
                 observe::sounds_like_a_read(operation.path)
             ? "By its name it only reads. Give it a route if it writes."
             : "";
}

void add_route_for_key(const Operation& operation, Suggestion& suggestion) {
  std::string_view name = operation.key_source;
  const bool is_header = take_until(name, ':') == "header";
  const bool is_event = is_header && observe::is_event_header(name);
  observe::SuggestedRoute& route = suggestion.add_route(is_event ? "webhook" : "replay");
  if (!iequals(operation.key_source, "header:Idempotency-Key"))
    route.set("key", operation.key_source);
  if (!operation.needs_key) {
    is_header ? route.set("if_header", name) : route.only_when(operation.key_source);
  } else if (!is_event) {
    route.set_json("required", "true");
  }
  suggestion.notes.push_back(
      concat({operation.needs_key ? "It needs a key in " : "It takes a key in ",
              operation.key_source, "."}));
}

void add_routes(const Operation& operation, Suggestion& suggestion) {
  if (!operation.key_source.empty()) add_route_for_key(operation, suggestion);
  if (!operation.needs_key) {
    observe::SuggestedRoute& route = suggestion.add_route(operation.is_form ? "form" : "debounce");
    if (suggestion.routes.size() > 1) {
      route.set("name", concat({route.match, " without a key"}));
    } else {
      suggestion.notes.emplace_back("It takes no key, so only quick repeats can be stopped.");
    }
  }
  for (const std::string& source : operation.volatile_fields) {
    suggestion.notes.push_back(
        concat({"Cannot tell whether ", source,
                " is new in each try, so it is left in. If it is, `ignore` it."}));
  }
}

}  // namespace

observe::Proposal propose(const std::vector<Operation>& operations) {
  observe::Proposal proposal;
  for (const Operation& operation : operations) {
    if (!observe::is_write(operation.method)) continue;
    Suggestion suggestion{.method = operation.method, .path = operation.path};
    const std::string_view cause = why_unguarded(operation);
    if (cause.empty()) {
      add_routes(operation, suggestion);
    } else {
      suggestion.notes.emplace_back(cause);
    }
    (cause.empty() ? proposal.guarded : proposal.unguarded).push_back(std::move(suggestion));
  }
  return proposal;
}

}  // namespace onceguard::openapi
