#include "policy/builders.hpp"

#include "base/text.hpp"
#include "http/address.hpp"
#include "policy/route_parts.hpp"

namespace onceguard::policy {
namespace {

bool is_plain_name(std::string_view text) {
  return !text.empty() && to_lower(text).find_first_not_of(
                              "abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos;
}

std::string build_host(const Blame& blame, std::string_view text) {
  text = trim(text);
  std::string host = http::host_name(text);
  const std::string_view name = std::string_view{host}.substr(host.starts_with("*.") ? 2 : 0);
  const bool is_ipv6 = text.starts_with('[') && text.ends_with(']');
  if (!is_ipv6 &&
      (!is_plain_name(name) || name.starts_with('.') || text.find(':') != std::string_view::npos)) {
    blame.fail("host",
               concat({"\"", text,
                       "\" is no host like shop.example or \"*.shop.example\", in ASCII and "
                       "without a scheme or a port"}));
  }
  return host;
}

Service build_service(const Blame& blame, const ServiceSpec& spec, bool ignore_case) {
  if (!is_plain_name(spec.name)) blame.fail("name", "must be letters, digits, '-', '_' and '.'");
  if (spec.hosts.empty() && !spec.prefix) blame.fail("host", "must be given, or else `prefix`");
  Service service{spec.name};
  for (const std::string& host : spec.hosts) service.hosts.push_back(build_host(blame, host));
  const std::string prefix{trim(spec.prefix.value_or("/"))};
  if (!prefix.starts_with('/') || prefix.find_first_of("*{ ") != std::string::npos)
    blame.fail("prefix", "must be one fixed path, as in /billing");
  service.paths = blame.on("prefix", [&] {
    return http::PathPattern{concat({prefix, "/**"}), ignore_case};
  });
  return service;
}

}  // namespace

std::vector<Service> build_services(const RulesSpec& spec) {
  std::vector<Service> services;
  for (const ServiceSpec& own : spec.services) {
    const Blame blame{.service = services.size() + 1};
    const std::optional<bool>& ignore_case =
        own.defaults.ignore_case ? own.defaults.ignore_case : spec.defaults.ignore_case;
    Service service =
        build_service(blame, own, ignore_case.value_or(declared::ignore_case().value == true));
    service.ignore_case_is_given = ignore_case.has_value();
    for (const Service& earlier : services) {
      if (iequals(earlier.name, service.name)) blame.fail("name", "is that of an earlier service");
      if (!earlier.covers(service)) continue;
      blame.fail(own.prefix ? "prefix" : "host", concat({"never applies: the earlier service \"",
                                                         earlier.name, "\" matches first"}));
    }
    services.push_back(std::move(service));
  }
  return services;
}

}  // namespace onceguard::policy
