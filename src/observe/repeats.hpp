#pragma once

#include "observe/counts.hpp"
#include "observe/recent.hpp"

namespace onceguard::observe {

// Without a key, a request repeats another only if it starts within this time of that one's end.
inline constexpr Duration longest_pause = std::chrono::seconds{10};

// Finds the earlier request that one repeats. It takes about 24 MB.
class Repeats {
 public:
  // Counts it if it is a repeat or may be one, and remembers it. True if it is a repeat.
  bool compare(const Reading& reading, const Result& result, Counts& counts);

 private:
  bool compare_by_key(const Reading& reading, Trace trace, Counts& counts);
  bool compare_by_content(const Reading& reading, Trace trace, Counts& counts);

  RecentTraces by_key_{96 << 10};
  RecentTraces by_content_{96 << 10};
};

}  // namespace onceguard::observe
