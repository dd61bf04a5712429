#pragma once

#include <vector>

#include "base/crypto.hpp"
#include "formats/lookup.hpp"
#include "identity/identity.hpp"
#include "identity/parsed_request.hpp"

namespace onceguard::identity {

struct Fingerprint {
  // present, too_deep, too_many_parts, too_many_fields, too_large, or unreadable for protobuf.
  formats::Lookup::State state = formats::Lookup::State::present;
  Digest digest{};
};

// Hashes the method, path, query and body, without what the route ignores.
Fingerprint fingerprint_content(ParsedRequest& parsed, std::vector<Component>* components);

}  // namespace onceguard::identity
