#include "history/description.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fields.hpp"
#include "formats/proto_schema.hpp"
#include "identity/release_0_1.hpp"

namespace onceguard::history {
namespace {

using policy::Route;

// The modes that identify requests in ways of their own. The others differ only in their defaults.
constexpr std::array described_modes{policy::Mode::debounce, policy::Mode::token,
                                     policy::Mode::form, policy::Mode::mcp};

void append_texts(std::string& out, const std::vector<std::string>& texts) {
  append_list(out, texts, [&](const std::string& text) { append_sized(out, text); });
}

std::vector<std::string> read_texts(FieldReader& in) {
  return in.list([&] { return std::string{in.text()}; });
}

void append_sources(std::string& out, const formats::Sources& sources) {
  append_list(out, sources, [&](const formats::Source& one) { append_sized(out, to_string(one)); });
}

formats::Sources read_sources(FieldReader& in) {
  return in.list([&] { return formats::parse_source(in.text()); });
}

void append_path(std::string& out, const http::PathPattern& path, bool case_is_given,
                 Derivation derivation) {
  append_sized(out, path.text());
  append_flag(out, case_is_given || derivation == Derivation::today
                       ? path.ignores_case()
                       : identity::release_0_1::ignore_case);
}

http::PathPattern read_path(FieldReader& in) {
  const std::string_view text = in.text();
  return {text, in.flag()};
}

// The settings that all routes of a config share.
std::string common_part(const policy::Rules& rules, Derivation derivation,
                        std::string_view namespace_name) {
  std::string out;
  append_varint(out, static_cast<std::uint64_t>(derivation));
  append_sized(out, namespace_name);
  append_list(out, rules.trusted_proxies, [&](const http::Network& network) {
    append_sized(out, std::string{network.address.begin(), network.address.end()});
    append_varint(out, network.prefix_bits);
  });
  append_sources(out, rules.jwt ? rules.jwt->from : formats::Sources{});
  return out;
}

void read_common_part(FieldReader in, Described& config) {
  const std::uint64_t derivation = in.number();
  if (derivation < 1 || derivation > static_cast<std::uint64_t>(Derivation::today))
    throw std::invalid_argument("it is of a newer version");
  config.derivation = static_cast<Derivation>(derivation);
  config.rules.namespace_name = in.text();
  config.rules.trusted_proxies = in.list([&] {
    http::Network network;
    std::ranges::copy(in.digest(), network.address.begin());
    network.prefix_bits = static_cast<unsigned>(std::min<std::uint64_t>(in.number(), 128));
    return network;
  });
  if (formats::Sources from = read_sources(in); !from.empty())
    config.rules.jwt = policy::JwtRule{.from = std::move(from)};
}

// How a route makes ids and fingerprints.
std::string recipe_of(const Route& route, Derivation derivation) {
  std::string out;
  append_sized(out, route.name);
  append_path(out, route.path, route.ignore_case_is_given, derivation);
  const auto place = std::ranges::find(described_modes, route.mode) - described_modes.begin();
  append_varint(out, static_cast<std::uint64_t>(place) % described_modes.size());
  append_sources(out, route.key);
  append_flag(out, route.caller.kind == policy::CallerRule::Kind::none);
  append_sources(out, route.caller.sources);
  append_flag(out, route.compare_content);
  append_sources(out, route.ignore);
  append_flag(out, route.decode_body);
  if (route.grpc_schema) {
    const auto is_its_own = [&](std::string_view method) { return route.path.matches(method); };
    append_sized(out, formats::describe_requests(*route.grpc_schema, is_its_own));
  }
  return out;
}

void read_recipe(FieldReader in, const policy::Rules& rules, Route& route) {
  using CallerKind = policy::CallerRule::Kind;
  route.name = in.text();
  route.key_space = core::KeySpace{rules.namespace_name, route.name};
  route.path = read_path(in);
  route.mode = described_modes.at(in.number());
  route.key = read_sources(in);
  const bool is_anyone = in.flag();
  route.caller.sources = read_sources(in);
  route.caller.kind = route.caller.sources.empty() ? CallerKind::automatic : CallerKind::sources;
  if (is_anyone) route.caller.kind = CallerKind::none;
  route.compare_content = in.flag();
  route.ignore = read_sources(in);
  route.decode_body = in.flag();
  if (!in.is_at_end()) route.grpc_schema = formats::read_described_requests(in.text());
  const auto reads = [&](formats::Source::Kind kind) {
    return has_kind(route.key, kind) || has_kind(route.caller.sources, kind);
  };
  route.needs_jwt = reads(formats::Source::Kind::jwt);
  route.needs_auth = reads(formats::Source::Kind::auth);
}

// Which requests a route takes, and what it does with their records.
void append_use(std::string& out, const Route& route) {
  append_varint(out, route.service);
  append_texts(out, route.methods);
  append_texts(out, route.if_header);
  if (route.mode == policy::Mode::mcp) append_texts(out, route.tools);
  append_list(out, route.when, [&](const policy::Condition& condition) {
    append_sized(out, to_string(condition.source));
    append_list(out, condition.hash_values(), [&](const policy::Condition::Hashed& value) {
      append_sized(out, bytes_of(value.digest));
      append_varint(out, value.prefix_size);
    });
  });
  append_varint(out, route.max_body);
  append_flag(out, route.replays());
  append_flag(out, route.replay_cookies);
  append_flag(out, route.ask_address.has_value());
  if (route.ask_address) append_sized(out, bytes_of(*route.ask_address));
}

void read_use(FieldReader& in, Route& route) {
  route.service = in.number();
  route.methods = read_texts(in);
  route.if_header = read_texts(in);
  if (route.mode == policy::Mode::mcp) route.tools = read_texts(in);
  route.when = in.list([&] {
    policy::Condition condition{formats::parse_source(in.text())};
    condition.hashed = in.list([&] { return policy::Condition::Hashed{in.digest(), in.number()}; });
    return condition;
  });
  route.max_body = in.number();
  if (in.flag()) route.on_duplicate = policy::OnDuplicate::replay;
  route.replay_cookies = in.flag();
  if (!in.flag()) return;
  route.ask_address = in.digest();
  route.ask_scope = route.key_space.ask_scope(core::KeySpace::Asked::service_of_route);
}

void read_config(FieldReader in, Described& config) {
  policy::Rules& rules = config.rules;
  const std::string_view common = in.text();
  read_common_part(FieldReader{common}, config);
  rules.services = in.list([&] {
    policy::Service service{.hosts = read_texts(in)};
    service.paths = read_path(in);
    return service;
  });
  rules.routes = in.list([&] {
    const std::string_view recipe = in.text();
    config.recipes.push_back(Hasher{}.add_field(common).add(recipe).finish());
    Route route;
    read_recipe(FieldReader{recipe}, rules, route);
    read_use(in, route);
    return route;
  });
  for (std::size_t at = 0; at < rules.routes.size(); ++at)
    rules.route_index.add(rules.routes[at].path, at);
}

}  // namespace

std::string describe(const policy::Rules& rules, Derivation derivation,
                     std::string_view namespace_name) {
  std::string out;
  append_sized(out, common_part(rules, derivation, namespace_name));
  append_list(out, rules.services, [&](const policy::Service& service) {
    append_texts(out, service.hosts);
    append_path(out, service.paths, service.ignore_case_is_given, derivation);
  });
  append_list(out, rules.routes, [&](const Route& route) {
    append_sized(out, recipe_of(route, derivation));
    append_use(out, route);
  });
  return out;
}

std::shared_ptr<const Described> read_description(std::string_view bytes,
                                                  const policy::ParseLimits& limits) {
  auto config = std::make_shared<Described>();
  config->rules.limits = limits;
  try {
    read_config(FieldReader{bytes}, *config);
  } catch (const std::logic_error&) {
    return nullptr;
  }
  return config;
}

}  // namespace onceguard::history
