#include "policy/rules.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace onceguard::policy {
namespace {

bool has_headers(const Route& route, http::Headers headers) {
  return std::all_of(route.if_header.begin(), route.if_header.end(), [&](const std::string& name) {
    return http::find_header(headers, name).has_value();
  });
}

// In the pattern, '*' stands for any text.
bool fits_pattern(std::string_view name, std::string_view pattern) {
  const std::size_t last_star = pattern.rfind('*');
  if (last_star == std::string_view::npos) return name == pattern;
  const std::string_view end = pattern.substr(last_star + 1);
  if (!name.ends_with(end)) return false;
  name.remove_suffix(end.size());
  pattern.remove_suffix(end.size());
  for (bool is_first = true; !pattern.empty(); is_first = false) {
    const std::string_view piece = take_until(pattern, '*');
    const std::size_t at = name.find(piece);
    if (at == std::string_view::npos || (is_first && at > 0)) return false;
    name.remove_prefix(at + piece.size());
  }
  return true;
}

bool is_preflight(const http::RequestView& request) {
  return request.method == "OPTIONS" &&
         http::find_header(request.headers, "Access-Control-Request-Method");
}

}  // namespace

std::string_view name_of(Mode mode) {
  return declared::mode().choices[static_cast<std::size_t>(mode)];
}

bool Route::takes_method(std::string_view method) const {
  // A DELETE ends a session, and with it the calls that are still running.
  if (mode == Mode::mcp && method == "DELETE") return true;
  // Some servers read a method in any letter case.
  return methods.empty() || std::ranges::any_of(methods, [method](const std::string& own) {
           return iequals(own, method);
         });
}

bool Route::takes_tool(std::string_view tool) const {
  return std::ranges::any_of(tools,
                             [tool](const std::string& one) { return fits_pattern(tool, one); });
}

std::optional<std::size_t> Rules::find_service(const http::RequestView& request) const {
  if (services.empty()) return top_level;
  const std::string host = http::host_name(http::find_header(request.headers, "Host").value_or(""));
  const auto first_for = [&](std::string_view path) {
    for (std::size_t at = 0; at < services.size(); ++at) {
      if (services[at].takes(host, path)) return at + 1;
    }
    return top_level;
  };
  const http::PathReadings path{request.target};
  const std::size_t first = first_for(path.plain());
  const auto loose = path.loose();
  return loose && first_for(*loose) != first ? std::nullopt : std::optional{first};
}

const Route* Rules::find_route(const http::RequestView& request, const Route* after) const {
  const http::PathReadings readings{request.target};
  if (token_route && token_route->path.matches(readings.plain())) return &*token_route;
  if (is_preflight(request)) return nullptr;
  const std::optional<std::size_t> own_service = find_service(request);
  const auto first_for = [&](std::string_view path, std::size_t limit) {
    return route_index.first(path, limit, [&](std::size_t number) {
      const Route& route = routes[number];
      return route.service == own_service && (after == nullptr || &route > after) &&
             route.takes_method(request.method) && route.path.matches(path) &&
             has_headers(route, request.headers);
    });
  };
  std::size_t first = first_for(readings.plain(), routes.size());
  if (const auto loose = readings.loose()) first = first_for(*loose, first);
  return first < routes.size() ? &routes[first] : nullptr;
}

const Route* Rules::route_named(std::string_view name) const {
  const auto found = std::ranges::find(routes, name, &Route::name);
  return found == routes.end() ? nullptr : &*found;
}

bool Rules::checks_jwts() const {
  return std::ranges::any_of(routes,
                             [](const Route& route) { return route.needs_jwt || route.tries_jwt; });
}

const Route* Rules::route_that_needs_durability() const {
  const auto found = std::ranges::find_if(
      routes, [](const Route& route) { return core::needs_durability(route.terms.window); });
  return found == routes.end() ? nullptr : &*found;
}

bool Rules::trusts(std::string_view peer_address) const {
  return http::is_within(peer_address, trusted_proxies);
}

}  // namespace onceguard::policy
