#include "config/sections.hpp"

namespace onceguard::config {
namespace {

using namespace policy;

Cors read_cors(const Setting& setting) {
  const Section section{setting, declared::cors()};
  Cors cors{section.require("origins").words()};
  section.read("credentials", cors.credentials, &Setting::flag);
  section.read("max_age", cors.max_age, &Setting::duration);
  return cors;
}

TokenSettings read_tokens(const Setting& setting) {
  const Section section{setting, declared::tokens()};
  TokenSettings tokens;
  section.read("path", tokens.path, &Setting::text);
  if (const auto secret = section.find("secret")) {
    tokens.secret = secret->text();
    if (tokens.secret.empty()) secret->fail("is empty; leave it out to have one generated");
  }
  return tokens;
}

void read_messages(const Setting& setting, RulesSpec& spec) {
  const Section section{setting, declared::messages()};
  section.read("default_language", spec.default_language, &Setting::text);
  if (const auto directory = section.find("directory")) {
    const std::string path = directory->file_name();
    spec.catalogues = directory->blame([&] { return load_catalogues(path); });
  }
}

ServiceSpec read_service(const Setting& setting) {
  const Section section{setting, declared::service()};
  ServiceSpec service{section.require("name").text()};
  section.require("upstream");
  section.read("host", service.hosts, &Setting::words);
  section.read("prefix", service.prefix, &Setting::text);
  section.read("defaults", service.defaults, read_route);
  return service;
}

// Where in the file each part of a RulesSpec stands.
struct Places {
  // By number, so the top level comes first.
  std::vector<Setting> services;
  std::vector<Setting> routes;

  // A route's setting may have been written under its service's `defaults`, or the top level's.
  Setting of(const Remark& remark, const RulesSpec& spec) const {
    if (!remark.route) return services[remark.service].nearest(remark.setting);
    const Setting& route = routes[*remark.route];
    const std::string name = remark.setting.substr(0, remark.setting.find('.'));
    for (const std::size_t service : {spec.routes[*remark.route].service, top_level}) {
      const auto defaults = services[service].child("defaults");
      if (!route.child(name) && defaults && defaults->child(name))
        return defaults->nearest(remark.setting);
    }
    return route.nearest(remark.setting);
  }
};

Places read_services_and_routes(const Setting& top, RulesSpec& spec) {
  Places places{{top}};
  for (const Setting& service : top.list("services")) {
    spec.services.push_back(read_service(service));
    places.services.push_back(service);
  }
  for (std::size_t service = top_level; service < places.services.size(); ++service) {
    for (const Setting& route : places.services[service].list("routes")) {
      spec.routes.emplace_back(read_route(route)).service = service;
      places.routes.push_back(route);
    }
  }
  return places;
}

void advise_on_routes(const RulesSpec& spec, const Places& places, Config& config) {
  for (const Remark& remark : advise(*config.rules))
    config.advice.push_back(places.of(remark, spec).say(remark.text));
  for (std::size_t i = 0; i < spec.routes.size(); ++i) {
    const Route& route = config.rules->routes[i];
    const RouteSpec& own = spec.routes[i];
    const bool is_business_by_default = spec.defaults.mode == Mode::business ||
                                        spec.defaults_of(own.service).mode == Mode::business;
    // `business` is meant to run a key once for all callers, and a default `caller` undoes that.
    if (route.mode == Mode::business && !is_business_by_default && !own.caller &&
        route.caller.kind != CallerRule::Kind::none) {
      config.advice.push_back(places.routes[i].nearest("caller").say(
          "comes from `defaults`, so a key runs once per caller; for once in all, set it to none"));
    }
    if (own.ask && !route.ask) {
      config.advice.push_back(
          places.routes[i].nearest("ask").say("has no effect without `on_unknown: ask`"));
    }
  }
}

}  // namespace

void read_rules(const Setting& top, const ParseLimits& limits, Config& config) {
  RulesSpec spec;
  spec.limits = limits;
  read_record_keeping(top, spec);
  if (const auto name = top.child("namespace")) spec.namespace_name = name->text();
  if (const auto name = top.child("former_namespace")) spec.former_namespace = name->text();
  if (const auto proxies = top.child("trusted_proxies")) spec.trusted_proxies = proxies->words();
  if (const auto cors = top.child("cors")) spec.cors = read_cors(*cors);
  if (const auto tokens = top.child("tokens")) spec.tokens = read_tokens(*tokens);
  if (const auto jwt = top.child("jwt")) spec.jwt = read_jwt(*jwt);
  if (const auto auth = top.child("auth")) spec.auth = read_auth(*auth);
  if (const auto messages = top.child("messages")) read_messages(*messages, spec);
  if (const auto defaults = top.child("defaults")) spec.defaults = read_route(*defaults);
  const Places places = read_services_and_routes(top, spec);

  try {
    config.rules = build_rules(spec);
  } catch (const RulesError& error) {
    places.of(error.remark(), spec).fail(error.remark().text);
  }
  if (config.is_gateway()) advise_on_routes(spec, places, config);
}

}  // namespace onceguard::config
