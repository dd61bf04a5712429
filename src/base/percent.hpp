#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/crypto.hpp"

namespace onceguard {

// Empty if a '%' is not followed by two hex digits. A '+' stays a '+'.
inline std::optional<std::string> percent_decode(std::string_view text) {
  std::string plain;
  for (auto at = text.find('%'); at != std::string_view::npos; at = text.find('%')) {
    const auto byte = from_hex(text.substr(at + 1, 2));
    if (!byte || byte->empty()) return std::nullopt;
    plain.append(text.substr(0, at)).append(*byte);
    text.remove_prefix(at + 3);
  }
  return plain.append(text);
}

}  // namespace onceguard
