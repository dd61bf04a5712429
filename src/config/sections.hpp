#pragma once

#include "config/config.hpp"
#include "config/setting.hpp"
#include "policy/spec.hpp"

// The readers of a config file's sections.
namespace onceguard::config {

// `listen` and `tls`, `admin`, and `claims`. Needs config.upstreams.
void read_listeners(const Setting& top, Config& config);
std::string read_bearer_token(const Setting& setting);

// Sets config.rules from the file's top level, and adds to config.advice.
void read_rules(const Setting& top, const policy::ParseLimits& limits, Config& config);
// One item of `routes`, or a `defaults`.
policy::RouteSpec read_route(const Setting& setting);

policy::JwtSpec read_jwt(const Setting& setting);
policy::AuthSpec read_auth(const Setting& setting);

policy::Ask read_ask(const Setting& setting);
core::Labels read_labels(const Setting& setting);
void read_record_keeping(const Setting& top, policy::RulesSpec& spec);

}  // namespace onceguard::config
