#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "identity/identity.hpp"
#include "identity/parsed_request.hpp"

namespace onceguard::identity {

inline constexpr std::size_t longest_key = 255;

// What tells one piece of a caller's work from another.
struct Key {
  // As KeySpace::record_id takes them.
  std::string bytes;
  // Two callers will not pick it by chance: it holds a UUID, or 20 letters and digits in a row.
  bool is_random = false;
  // The content is a part of it.
  bool is_content = false;
};

// Fills in all of the key but the content's digest, or says why the request has none.
std::optional<Identity> read_key(ParsedRequest& parsed, Key& key,
                                 std::vector<Component>* components);

// Completes the key and the identity with the content, if the route heeds it. Sets an obstacle if
// the content is past a limit.
void add_content(ParsedRequest& parsed, Key& key, Identity& identity,
                 std::vector<Component>* components);

// The key whose sources have these values. Throws std::invalid_argument with what the route needs.
Key key_with_values(const policy::Route& route, std::span<const std::string> values);

}  // namespace onceguard::identity
