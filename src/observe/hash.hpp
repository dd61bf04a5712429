#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

// Quick hashes, which only ever stand in this process's memory. A collision costs one wrong count.
namespace onceguard::observe {

using Hash = std::uint64_t;

inline Hash combine(Hash seed, Hash value) {
  const Hash product = (seed ^ (value + (seed << 23))) * 0x9e3779b97f4a7c15;
  return product ^ (product >> 29);
}

inline Hash combine(Hash seed, std::string_view text) {
  return combine(seed, std::hash<std::string_view>{}(text));
}

}  // namespace onceguard::observe
