#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "identity/identity.hpp"
#include "identity/parsed_request.hpp"
#include "identity/presented.hpp"

// Reads what a request shows of its caller. caller.cpp makes the digests from it.
namespace onceguard::identity {

bool is_a_credential(const formats::Source& source);

// A source of the rule, and what the request has for it.
struct Named {
  const formats::Source* source;
  // Empty if it is absent. Browsers rightly send two cookies of one name when their paths differ.
  std::vector<std::string> values;

  bool is_secret() const;
};

// All that a request shows of its caller under one rule.
struct Evidence {
  std::vector<Named> named;
  // `auto` applies: the rule has it, or a source is absent.
  bool is_automatic = false;
  std::vector<Presented> presented;
  // Of the token that the `jwt` settings read, whether or not it passes.
  std::optional<Subject> subject;
  // A guest's secret cookies. They are no part of its id, but it must still have them for a replay.
  std::vector<Presented> beside_guest_cookie;
  std::string site;
  // Set for a sender without any credential.
  std::string address;
  std::string_view user_agent;

  bool has_secret() const { return std::ranges::any_of(presented, &Presented::is_secret); }
  bool is_anonymous() const { return is_automatic && !subject && !has_secret(); }
};

// Fills in the rule's sources, or says why the request has no caller.
std::optional<Identity> read_named(const policy::CallerRule& rule, ParsedRequest& parsed,
                                   Evidence& evidence);

void read_origin(const ParsedRequest& parsed, Evidence& evidence);

// A guest who lacked the cookie that `caller` names stays the same caller once an answer sets it.
bool stays_a_guest(const ParsedRequest& parsed);

// The guest cookie takes the place of all others, which the first answer itself may change. Returns
// whether the request should be given one.
bool admit_guest(const ParsedRequest& parsed, Evidence& evidence);

}  // namespace onceguard::identity
