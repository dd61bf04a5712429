#include "openapi/coverage.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "observe/census.hpp"

namespace onceguard::openapi {
namespace {

using policy::Route;

// No OpenAPI document describes an MCP server, or a gRPC service such as /shop.Orders.
bool is_of_another_protocol(const Route& route) {
  std::string_view path = route.path.text();
  take_until(path, '/');
  const std::string_view service = take_until(path, '/');
  const std::string_view name = service.substr(service.rfind('.') + 1);
  const bool is_grpc = name.size() < service.size() && !name.empty() && name[0] >= 'A' &&
                       name[0] <= 'Z' && !path.empty() && path.find('/') == path.npos;
  return is_grpc || route.mode == policy::Mode::mcp;
}

bool is_conditional(const Route* route) {
  return !route->when.empty();
}

class Checker {
 public:
  Checker(const config::Config& config, std::optional<std::size_t> service) : config_(config) {
    for (const Route& route : config.rules->routes) {
      if (!service || route.service == *service) routes_.push_back(&route);
    }
  }

  void check(const Operation& operation) {
    const http::PathPattern path{operation.path, /*ignore_case=*/false};
    const auto takes_all = [&](const Route& route) {
      if (!route.takes_method(operation.method)) return false;
      const bool covers = route.path.covers(path);
      if (covers || http::PathPattern{operation.path, true}.covers(route.path))
        used_.push_back(&route);
      return covers;
    };
    std::vector<const Route*> takers;
    for (const Route* route : routes_) {
      if (takes_all(*route) && serves(*route, path)) takers.push_back(route);
    }
    const bool is_listed = std::ranges::count_if(config_.unguarded.entries(), takes_all) > 0;
    if (!observe::is_write(operation.method)) return;
    const std::string name = concat({operation.place, ": ", operation.method, " ", operation.path});
    if (!takers.empty()) {
      ++coverage_.guarded;
      warn_of_missing_key(name, operation, takers);
      if (std::ranges::all_of(takers, is_conditional)) {
        if (!is_listed) {
          coverage_.warnings.push_back(
              concat({name, " is guarded only `when` the route \"", takers.front()->name,
                      "\" says. Give the rest a route, or list it under `unguarded`"}));
        }
      } else if (is_listed_alone(operation)) {
        coverage_.warnings.push_back(concat({name, " is listed under `unguarded`, but the route \"",
                                             takers.front()->name, "\" takes it"}));
      }
    } else if (is_listed) {
      ++coverage_.listed_as_unguarded;
    } else {
      coverage_.without_route.push_back(operation);
      coverage_.faults.push_back(concat({name, " has no route. ", remedy_for(operation)}));
    }
  }

  Coverage finish(bool is_for_one_service) && {
    for (const Route* route : routes_) {
      if (is_used(*route) || is_of_another_protocol(*route)) continue;
      coverage_.faults.push_back(
          concat({"the route \"", route->name, "\" matches no operation: the API has nothing at ",
                  route->path.text(), " for its methods"}));
    }
    for (const Route& entry : config_.unguarded.entries()) {
      if (!is_used(entry) && !is_for_one_service)
        coverage_.warnings.push_back(concat({"unguarded: ", entry.name, " matches no operation"}));
    }
    return std::move(coverage_);
  }

 private:
  bool is_used(const Route& route) const { return std::ranges::count(used_, &route) > 0; }

  // A route that was suggested from little traffic may have a value in its path.
  std::string remedy_for(const Operation& operation) const {
    const http::PathPattern path{operation.path, /*ignore_case=*/true};
    const auto narrower = std::ranges::find_if(routes_, [&](const Route* route) {
      return route->takes_method(operation.method) && path.covers(route->path) &&
             !route->path.covers(path);
    });
    constexpr std::string_view usual = "Give it one, or list it under `unguarded`";
    if (narrower == routes_.end()) return std::string{usual};
    return concat({usual, ". The route \"", (*narrower)->name, "\" takes only a part of it"});
  }

  bool is_listed_alone(const Operation& operation) const {
    return std::ranges::any_of(config_.unguarded.entries(), [&](const Route& entry) {
      return entry.takes_method(operation.method) && entry.path.text() == operation.path;
    });
  }

  // False if the path belongs to another service than the route's. The document names no host.
  bool serves(const Route& route, const http::PathPattern& path) const {
    const std::vector<policy::Service>& services = config_.rules->services;
    for (std::size_t number = 1; number <= services.size(); ++number) {
      const policy::Service& service = services[number - 1];
      if (number == route.service) return service.paths.covers(path);
      if (service.hosts.empty() && service.paths.covers(path)) return false;
    }
    return true;
  }

  void warn_of_missing_key(std::string_view name, const Operation& operation,
                           const std::vector<const Route*>& takers) {
    const auto lets_keyless_pass = [](const Route* route) {
      return !route->if_header.empty() || (route->mode == policy::Mode::replay && !route->required);
    };
    if (operation.key_source.empty() && std::ranges::all_of(takers, lets_keyless_pass)) {
      coverage_.warnings.push_back(
          concat({name, " declares no idempotency key, and the route \"", takers.front()->name,
                  "\" lets a request without one pass"}));
    }
  }

  const config::Config& config_;
  std::vector<const Route*> routes_;
  std::vector<const Route*> used_;
  Coverage coverage_;
};

}  // namespace

Coverage check_coverage(const config::Config& config, const std::vector<Operation>& operations,
                        std::optional<std::size_t> service) {
  Checker checker{config, service};
  for (const Operation& operation : operations) checker.check(operation);
  return std::move(checker).finish(service.has_value());
}

}  // namespace onceguard::openapi
