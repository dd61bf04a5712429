#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace onceguard {

using Duration = std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;

// Long enough for any use, and short enough that sums of durations fit a TimePoint.
inline constexpr Duration longest_duration = std::chrono::days{36500};

// Reads "1500ms", "5s", "2m", "24h" or "30d", in any letter case, up to longest_duration.
std::optional<Duration> parse_duration(std::string_view text);

// The inverse, in the largest unit that divides it.
std::string format_duration(Duration duration);

}  // namespace onceguard
