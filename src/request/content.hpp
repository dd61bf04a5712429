#pragma once

#include <vector>

#include "base/crypto.hpp"
#include "request/found.hpp"
#include "request/identity.hpp"
#include "request/reading.hpp"

namespace onceguard::request {

struct Fingerprint {
  // present, too_deep or too_many_parts.
  Found::State state = Found::State::present;
  Digest digest{};
};

// Of the method, path, query and body, less what the route ignores.
Fingerprint fingerprint_content(Reading& reading, std::vector<Ingredient>* ingredients);

}  // namespace onceguard::request
