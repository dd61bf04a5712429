#include "policy/builders.hpp"

#include <algorithm>
#include <span>

#include "base/text.hpp"

namespace onceguard::policy {
namespace {

bool needs_no_other_headers(const Route& earlier, const Route& later) {
  return std::ranges::all_of(earlier.if_header, [&](const std::string& name) {
    return std::ranges::any_of(later.if_header,
                               [&](const std::string& other) { return iequals(name, other); });
  });
}

bool has_no_other_conditions(const Route& earlier, const Route& later) {
  return std::ranges::all_of(earlier.when, [&](const Condition& condition) {
    return condition.source.kind != formats::Source::Kind::path &&
           std::ranges::count(later.when, condition) > 0;
  });
}

// A pattern that fits another's text, stars and all, fits every name that the other does.
bool takes_all_tools(const Route& earlier, const Route& later) {
  const auto is_taken = [&](const std::string& tool) { return earlier.takes_tool(tool); };
  return earlier.mode != Mode::mcp ||
         (later.mode == Mode::mcp && std::ranges::all_of(later.tools, is_taken));
}

// The first earlier route that takes all of this one's requests with that method, or null. No route
// lists "*", so only one for any method takes it.
const Route* find_taker(std::span<const Route> earlier, const Route& route,
                        std::string_view method) {
  const auto found = std::ranges::find_if(earlier, [&](const Route& other) {
    return other.service == route.service && other.takes_method(method) &&
           other.path.covers(route.path) && needs_no_other_headers(other, route) &&
           has_no_other_conditions(other, route) && takes_all_tools(other, route);
  });
  return found == earlier.end() ? nullptr : &*found;
}

// Empty if some request reaches it.
std::string why_unreachable(const Rules& rules, std::size_t index) {
  const Route& route = rules.routes[index];
  for (const Service& service : rules.services) {
    if (route.service != top_level || !service.covers({.paths = route.path})) continue;
    return concat({"the service \"", service.name,
                   "\" takes its requests. Move it into that service, or remove it"});
  }
  const Route* taker = nullptr;
  for (const std::string& method : route.methods.empty() ? Words{"*"} : route.methods) {
    taker = find_taker(std::span{rules.routes}.first(index), route, method);
    if (taker == nullptr) return {};
  }
  if (taker == nullptr) return {};
  const bool differs_in_case_alone =
      taker->path.text() != route.path.text() && iequals(taker->path.text(), route.path.text());
  return concat({"the earlier route \"", taker->name, "\" matches first. ",
                 differs_in_case_alone ? "Set `ignore_case: false` on both, or remove one"
                                       : "Move it above that one, or remove it"});
}

}  // namespace

void check_routes_are_reachable(const Rules& rules) {
  for (std::size_t index = 0; index < rules.routes.size(); ++index) {
    const std::string cause = why_unreachable(rules, index);
    if (cause.empty()) continue;
    throw RulesError{
        {index, "match", concat({"\"", rules.routes[index].name, "\" never applies: ", cause})}};
  }
}

}  // namespace onceguard::policy
