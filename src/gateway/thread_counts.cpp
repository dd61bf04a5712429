#include "gateway/thread_counts.hpp"

#include <sched.h>

#include <algorithm>
#include <string>
#include <thread>

#include "base/log.hpp"
#include "base/memory_cap.hpp"

namespace onceguard::gateway {
namespace {

// A thread's stack, and what the allocator reserves for it before it has done anything.
constexpr std::size_t address_space_of_a_thread = 72 << 20;
// Decoding, parsing and sorting a body take up to this many times its size.
constexpr std::size_t copies_of_a_body = 8;
// The loops and the parsers may each take a quarter of a cap. The rest is for `limits.buffered`.
constexpr std::size_t share_of_cap = 4;

unsigned usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return std::thread::hardware_concurrency();
  return CPU_COUNT(&cores);
}

std::size_t largest_body(const policy::Rules& rules) {
  std::size_t largest = rules.limits.inflated_size;
  for (const policy::Route& route : rules.routes) largest = std::max(largest, route.max_body);
  return largest;
}

unsigned fitting(unsigned wanted, std::size_t cap, std::size_t each) {
  return static_cast<unsigned>(
      std::clamp<std::size_t>(cap / share_of_cap / std::max<std::size_t>(each, 1), 1, wanted));
}

}  // namespace

ThreadCounts thread_counts_for(const config::Config& config) {
  const unsigned wanted = config.threads > 0 ? config.threads : std::max(1U, usable_cores());
  const unsigned loops = fitting(wanted, address_space_cap(), address_space_of_a_thread);
  const unsigned parsers =
      fitting(loops, memory_cap() / copies_of_a_body, largest_body(*config.rules));
  if (parsers < wanted) {
    log::info("lowered the number of threads to fit this process's memory cap",
              {{"threads", std::to_string(loops), true},
               {"for_large_bodies", std::to_string(parsers), true}});
  }
  return {loops, parsers};
}

}  // namespace onceguard::gateway
