#pragma once

#include "config/config.hpp"

namespace onceguard::gateway {

struct ThreadCounts {
  unsigned loops = 1;
  // The threads of the CpuPool.
  unsigned parsers = 1;
};

// `threads` of each kind, or as many as fit under the process's memory cap.
ThreadCounts thread_counts_for(const config::Config& config);

}  // namespace onceguard::gateway
