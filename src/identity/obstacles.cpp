#include "identity/obstacles.hpp"

#include <utility>

#include "base/text.hpp"
#include "formats/protobuf.hpp"

namespace onceguard::identity {
namespace {

using State = formats::Lookup::State;

// Empty unless the state is that of a body past a limit.
std::string limit_behind(State state, const ParsedRequest& parsed) {
  const policy::ParseLimits& limits = parsed.rules().limits;
  if (state == State::too_deep)
    return concat({"limits.json_depth is ", std::to_string(limits.json_depth)});
  if (state == State::too_many_fields)
    return concat({"limits.form_fields is ", std::to_string(limits.form_fields)});
  if (state == State::too_many_parts)
    return concat({"limits.multipart_parts is ", std::to_string(limits.multipart_parts)});
  if (state != State::too_large) return {};
  return concat({"max_body is ", std::to_string(parsed.route().max_body), " bytes, once decoded"});
}

}  // namespace

Identity blocked(policy::Outcome outcome, std::string reason) {
  return {.obstacle = outcome, .reason = std::move(reason)};
}

Identity past_a_limit(State state, const ParsedRequest& parsed) {
  return blocked(policy::Outcome::too_large, limit_behind(state, parsed));
}

Identity unauthenticated(const formats::Source* source) {
  return blocked(policy::Outcome::unauthenticated,
                 source == nullptr ? "the request has no credentials"
                                   : concat({to_string(*source), " is missing"}));
}

Identity unreadable(const formats::Source& source, State state, const ParsedRequest& parsed) {
  if (std::string limit = limit_behind(state, parsed); !limit.empty())
    return blocked(policy::Outcome::too_large, std::move(limit));
  if (state == State::unreadable && source.kind == formats::Source::Kind::proto)
    return unreadable_grpc_message(parsed);
  if (state == State::unreadable) {
    return blocked(
        policy::Outcome::key_invalid,
        concat({to_string(source), " cannot be read: the body is damaged or malformed"}));
  }
  return blocked(policy::Outcome::key_invalid,
                 concat({to_string(source), state == State::ambiguous
                                                ? " is given twice, with different values"
                                                : " is not a valid string or number"}));
}

std::optional<Identity> obstacle_to_grpc_call(ParsedRequest& parsed) {
  using Message = formats::GrpcMessage::State;
  if (!formats::is_grpc(parsed.request().headers)) return std::nullopt;
  const Message state = parsed.grpc_message().state;
  if (state == Message::too_large) return past_a_limit(State::too_large, parsed);
  if (state != Message::malformed && !formats::has_several_grpc_messages(parsed.request().body))
    return std::nullopt;
  return blocked(policy::Outcome::bad_request,
                 "the body is not one whole gRPC message, or that cannot be decompressed");
}

Identity unreadable_grpc_message(const ParsedRequest& parsed) {
  if ((formats::applied_grpc_coding(parsed.request().headers) & formats::coding::other) != 0)
    return blocked(policy::Outcome::bad_request, std::string{formats::unknown_grpc_coding});
  return blocked(policy::Outcome::bad_request,
                 concat({"the message is not valid protobuf, or is nested more than ",
                         std::to_string(formats::deepest_message), " deep"}));
}

std::string listed(std::span<const formats::Source> sources, std::string_view separator) {
  std::string list;
  for (const formats::Source& source : sources)
    append(list, {list.empty() ? "" : separator, to_string(source)});
  return list;
}

Identity keyless(const policy::Route& route, std::span<const formats::Source> missing) {
  return blocked(route.required ? policy::Outcome::key_missing : policy::Outcome::unprotected,
                 concat({listed(missing, " or "), " is missing"}));
}

}  // namespace onceguard::identity
