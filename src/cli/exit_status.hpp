#pragma once

namespace onceguard::cli {

inline constexpr int exit_ok = 0;
// The settings are right, but something they name cannot be used.
inline constexpr int exit_failure = 1;
// A wrong flag or config.
inline constexpr int exit_usage = 2;

}  // namespace onceguard::cli
