#include "identity/identity.hpp"

#include <utility>

#include "base/text.hpp"
#include "formats/json_rpc.hpp"
#include "identity/caller.hpp"
#include "identity/key.hpp"
#include "identity/obstacles.hpp"
#include "identity/parsed_request.hpp"
#include "identity/tool_calls.hpp"

namespace onceguard::identity {
namespace {

void check_caller_values(const policy::Route& route, std::span<const std::string> values) {
  const auto fail = [&](std::string_view need) {
    throw WrongCaller(concat({"route \"", route.name, "\" ", need}));
  };
  switch (route.caller.kind) {
    case policy::CallerRule::Kind::none:
      if (!values.empty()) fail("takes no caller: all callers share its keys");
      break;
    case policy::CallerRule::Kind::automatic:
      if (values.empty() || values.size() > 2) {
        fail("needs the caller: its Authorization header, and then any X-API-Key");
      }
      break;
    case policy::CallerRule::Kind::sources:
      // `auto` takes one value or two.
      if (values.size() != route.caller.sources.size() &&
          (values.size() != route.caller.sources.size() + 1 || !route.caller.includes_auto())) {
        fail(concat({"needs a caller value for ", listed(route.caller.sources, ", then ")}));
      }
      break;
  }
}

Digest hash_verbatim(const http::RequestView& request) {
  return Hasher{}.add_field(request.method).add_field(request.target).add(request.body).finish();
}

void fill_in(Identity& identity, ParsedRequest& parsed, std::vector<Component>* components) {
  const policy::Route& route = parsed.route();
  const auto stop_at = [&identity](Identity& obstacle) { identity = std::move(obstacle); };
  Key key;
  const bool is_tool_call = route.mode == policy::Mode::mcp;
  if (auto flaw = is_tool_call ? obstacle_to_tool_call(parsed) : obstacle_to_grpc_call(parsed))
      [[unlikely]]
    return stop_at(*flaw);
  auto obstacle = read_key(parsed, key, components);
  if (obstacle && !route.caller.is_strict()) [[unlikely]]
    return stop_at(*obstacle);
  const Caller caller = identify_caller(parsed, key, identity, components);
  if (identity.obstacle) return;
  if (obstacle) [[unlikely]]
    return stop_at(*obstacle);
  add_content(parsed, key, identity, components);
  if (identity.obstacle) return;

  identity.is_keyless_call = is_tool_call && key.is_content;
  identity.record_id = route.key_space.record_id(bytes_or_none(caller.in_id), key.bytes);
  if (route.mode == policy::Mode::token) {
    // A token's id ignores the host and the cookies, so that changing them cannot spend it again.
    identity.token = std::move(key.bytes);
  } else if (caller.context) {
    core::KeySpace::narrow(identity.record_id, *caller.context);
  }
  if (route.replays() && (!route.heeds_content() || !route.ignore.empty()))
    identity.verbatim = hash_verbatim(parsed.request());
  for (const policy::Label& label : route.labels) {
    const formats::Lookup found = parsed.find(label.source);
    if (found.state == formats::Lookup::State::present)
      identity.labels.emplace_back(label.name, core::stored_part(found.text));
  }
}

}  // namespace

Identity identify(const policy::Rules& rules, const policy::Route& route,
                  const http::RequestView& request, std::vector<Component>* components,
                  const Credentials* credentials) {
  ParsedRequest parsed{rules, route, request, credentials};
  Identity identity;
  fill_in(identity, parsed, components);
  return identity;
}

Whereabouts whereabouts_of(const policy::Rules& rules, const policy::Route& route,
                           std::span<const std::string> key_values,
                           std::span<const std::string> caller_values) {
  const Key key = key_with_values(route, key_values);
  if (!key.is_random || !caller_values.empty()) check_caller_values(route, caller_values);
  const Caller caller = caller_with_values(rules, route, caller_values, key.is_random);
  if (!caller.whole) check_caller_values(route, caller_values);
  return {route.key_space.record_id(bytes_or_none(caller.in_id), key.bytes),
          caller.context && route.mode != policy::Mode::token};
}

std::string rpc_id_of(const policy::Rules& rules, const policy::Route& route,
                      const http::RequestView& request) {
  if (route.profile != policy::Profile::jsonrpc) return {};
  ParsedRequest parsed{rules, route, request};
  const std::string_view id =
      formats::read_rpc_message(parsed.decoded_body().value_or(""), rules.limits.json_depth).id;
  return std::string{id.size() <= longest_key ? id : ""};
}

Identity identify_counter(const policy::Rules& rules, const policy::Route& route,
                          const policy::RateLimit& limit, const http::RequestView& request,
                          const Credentials* credentials) {
  ParsedRequest parsed{rules, route, request, credentials};
  Identity counter = identify_counted(limit.by, parsed);
  if (counter.obstacle) return counter;
  // With the period in the key, a counter of an older config is never read as one of the new.
  const std::string period = std::to_string(limit.per.count());
  counter.record_id =
      concat({"~rate:", route.key_space.record_id(bytes_or_none(counter.caller), period)});
  return counter;
}

Identity identify_token_holder(const policy::Rules& rules, const policy::Route& route,
                               const http::RequestView& request, const Credentials* credentials) {
  ParsedRequest parsed{rules, route, request, credentials};
  Identity holder;
  identify_caller(parsed, Key{}, holder);
  return holder;
}

}  // namespace onceguard::identity
