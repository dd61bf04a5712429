#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/crypto.hpp"
#include "identity/identity.hpp"
#include "identity/key.hpp"
#include "identity/parsed_request.hpp"

// Who sent a request. docs/reference/callers.md has the rules.
namespace onceguard::identity {

struct Caller {
  // Identity::caller.
  std::optional<Digest> whole;
  // The caller's part of the record id. With a random key, it leaves the credentials out.
  std::optional<Digest> in_id;
  // A hash of the host and of the credentials other than the main one. See KeySpace::narrow.
  std::optional<Digest> context;
};

// Also gives `identity` an obstacle, or the parts that do not depend on the key and the content.
Caller identify_caller(ParsedRequest& parsed, const Key& key, Identity& identity,
                       std::vector<Component>* components = nullptr);

// Gives an obstacle, or the `caller` of a rate limit. Unchecked claims count for nothing here, or a
// forged token could use up another's allowance.
Identity identify_counted(const policy::CallerRule& rule, ParsedRequest& parsed);

// The caller whose sources have these values, as whereabouts_of() takes them. It has a `context` if
// a request may have had one, and no `whole` if a value is lacking.
Caller caller_with_values(const policy::Rules& rules, const policy::Route& route,
                          std::span<const std::string> values, bool key_is_random = false);

// The caller in the form that KeySpace::record_id takes. The view points into `caller`.
inline std::string_view bytes_or_none(const std::optional<Digest>& caller) {
  return caller ? bytes_of(*caller) : std::string_view{};
}

}  // namespace onceguard::identity
