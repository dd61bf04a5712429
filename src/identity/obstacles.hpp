#pragma once

#include <span>
#include <string>
#include <string_view>

#include "identity/identity.hpp"
#include "identity/parsed_request.hpp"

// The identities of requests that have no record, with their reasons.
namespace onceguard::identity {

// `source` is null if any credential would have done.
[[gnu::cold]] Identity unauthenticated(const formats::Source* source);
[[gnu::cold]] Identity unreadable(const formats::Source& source, formats::Lookup::State state,
                                  const ParsedRequest& parsed);
[[gnu::cold]] Identity past_a_limit(formats::Lookup::State state, const ParsedRequest& parsed);
[[gnu::cold]] Identity keyless(const policy::Route& route,
                               std::span<const formats::Source> missing);
[[gnu::cold]] Identity blocked(policy::Outcome outcome, std::string reason);

// For a gRPC call whose message is cut short or cannot be inflated. Empty for any other request.
std::optional<Identity> obstacle_to_grpc_call(ParsedRequest& parsed);
[[gnu::cold]] Identity unreadable_grpc_message(const ParsedRequest& parsed);

std::string listed(std::span<const formats::Source> sources, std::string_view separator);

}  // namespace onceguard::identity
