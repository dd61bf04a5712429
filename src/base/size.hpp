#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace onceguard {

// Reads "512", "512B", "64KiB", "1MiB" or "2GiB", and the decimal "KB", "MB" and "GB", in any
// letter case.
std::optional<std::size_t> parse_size(std::string_view text);

}  // namespace onceguard
