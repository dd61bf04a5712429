#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/crypto.hpp"
#include "formats/lookup.hpp"
#include "formats/source.hpp"

namespace onceguard::policy {

// A test of one source, as `success`, `failure` and `when` state it.
struct Condition {
  // A value in a former config's condition. It may be a secret, so the store has only its hash.
  struct Hashed {
    Digest digest{};
    // Zero for `equals`.
    std::size_t prefix_size = 0;

    bool operator==(const Hashed&) const = default;
  };

  formats::Source source;
  // Any one of these will do. With all empty, the source need only have a value.
  std::vector<std::string> equals;
  std::vector<std::string> starts_with;
  std::vector<Hashed> hashed;

  bool lists_values() const { return !equals.empty() || !starts_with.empty() || !hashed.empty(); }
  bool is_met_by(const formats::Lookup& found) const;
  std::vector<Hashed> hash_values() const;

  bool operator==(const Condition&) const = default;
};

}  // namespace onceguard::policy
