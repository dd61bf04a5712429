#include "identity/route_choice.hpp"

#include <algorithm>

#include "identity/parsed_request.hpp"
#include "identity/tool_calls.hpp"
#include "policy/grpc_methods.hpp"

namespace onceguard::identity {
namespace {

using State = formats::Lookup::State;

bool any_in_body(const formats::Sources& sources) {
  return std::ranges::any_of(sources, &formats::Source::in_body);
}

bool names_one_method(const policy::Route& route) {
  return route.path.text().find_first_of("*{") == std::string::npos;
}

bool meets_conditions(ParsedRequest& parsed) {
  const policy::Route& route = parsed.route();
  return std::ranges::all_of(route.when, [&](const policy::Condition& condition) {
    formats::Lookup found = parsed.find(condition.source);
    // Protobuf does not send a field that has its default value.
    if (condition.source.kind == formats::Source::Kind::proto && found.state == State::missing &&
        condition.lists_values() && formats::is_grpc(parsed.request().headers)) {
      found = formats::default_in_proto(condition.source,
                                        policy::request_type(route, parsed.request().target));
    }
    // A source that we cannot read meets the condition. The service may be able to read it, and the
    // request must not get round the guard that way.
    const bool is_in_doubt = found.state != State::missing && found.state != State::present &&
                             found.state != State::unusable;
    return is_in_doubt || condition.is_met_by(found);
  });
}

// For a route that matches the request's method, path and headers.
bool takes(const policy::Rules& rules, const policy::Route& route,
           const http::RequestView& request) {
  // gRPC's own services, such as health checks and reflection, only read.
  if (request.target.starts_with("/grpc.") && formats::is_grpc(request.headers)) return false;
  if (is_grpc_stream(route, request)) return false;
  const bool is_mcp = route.mode == policy::Mode::mcp;
  const bool may_be_routine = route.keys_by_content() && formats::is_mcp_request(request.headers);
  if (route.when.empty() && !is_mcp && !may_be_routine) return true;
  ParsedRequest parsed{rules, route, request};
  if (is_mcp && interruption_in(parsed)) return true;
  if (is_mcp ? !may_call_guarded_tool(parsed) : may_be_routine && is_routine_mcp_message(parsed))
    return false;
  return meets_conditions(parsed);
}

bool may_have_key(const policy::Rules& rules, const policy::Route& route,
                  const http::RequestView& request) {
  ParsedRequest parsed{rules, route, request};
  const auto is_given = [&](const formats::Source& source) {
    return source.kind == formats::Source::Kind::header
               ? http::find_header(request.headers, source.name).has_value()
               : source.is_verified() || parsed.find(source).state != State::missing;
  };
  return route.mode == policy::Mode::token ? std::ranges::any_of(route.key, is_given)
                                           : std::ranges::all_of(route.key, is_given);
}

}  // namespace

bool is_grpc_stream(const policy::Route& route, const http::RequestView& request) {
  const auto* method = policy::method_called(route, request.target);
  if (method != nullptr) return method->takes_stream;
  // Some servers run a unary method although a second message follows the first. A client must not
  // get round a required key that way.
  if (route.required && names_one_method(route)) return false;
  return formats::has_several_grpc_messages(request.body) && formats::is_grpc(request.headers);
}

bool may_be_silent_grpc_stream(const policy::Route& route, const http::RequestView& request) {
  if (policy::method_called(route, request.target) != nullptr) return false;
  const auto is_in_metadata = [&](const formats::Source& source) {
    return source.kind == formats::Source::Kind::header &&
           http::find_header(request.headers, source.name);
  };
  if (names_one_method(route) || std::ranges::any_of(route.key, is_in_metadata)) return false;
  // A unary call ends together with its message, but the network may hold that back after the head.
  std::string_view body = request.body;
  return body.empty() ? route.mode == policy::Mode::debounce
                      : formats::take_grpc_frame(body).has_value();
}

const policy::Route* choose_route(const policy::Rules& rules, const policy::Route& first,
                                  const http::RequestView& request) {
  const policy::Route* route = &first;
  while (route != nullptr && !takes(rules, *route, request))
    route = rules.find_route(request, route);
  return route;
}

bool needs_body(const policy::Rules& rules, const policy::Route& first,
                const http::RequestView& request) {
  if (first.kind != policy::Route::Kind::guarded) return false;
  const auto reads_body = [](const policy::Condition& one) { return one.source.in_body(); };
  const bool is_chosen_by_body = first.mode == policy::Mode::mcp
                                     ? request.method != "DELETE"
                                     : std::ranges::any_of(first.when, reads_body);
  if (is_chosen_by_body && !is_grpc_stream(first, request)) return true;
  if (!takes(rules, first, request)) {
    const policy::Route* next = rules.find_route(request, &first);
    return next != nullptr && needs_body(rules, *next, request);
  }
  // Only its body shows whether a gRPC call is a stream, which needs no key.
  if (first.required && formats::is_grpc(request.headers)) return true;
  return first.keys_by_content() || any_in_body(first.key) ||
         (first.rate_limit && any_in_body(first.rate_limit->by.sources)) ||
         (first.caller.is_strict() && any_in_body(first.caller.sources)) ||
         may_have_key(rules, first, request);
}

}  // namespace onceguard::identity
