#include "base/memory_cap.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

namespace onceguard {

std::size_t address_space_cap() {
  std::size_t cap = SIZE_MAX;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) cap = std::min<std::size_t>(cap, limit.rlim_cur);
  }
  return cap;
}

std::size_t memory_cap() {
  std::size_t cap = address_space_cap();
  const auto lower_to = [&cap](const std::string& file) {
    // A control group without a limit says "max", which does not parse and is skipped.
    if (std::size_t bytes = 0; std::ifstream{file} >> bytes) cap = std::min(cap, bytes);
  };
  lower_to("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  std::ifstream groups{"/proc/self/cgroup"};
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string group = line.substr(3) + "/"; !group.empty();) {
      group.resize(group.rfind('/'));
      lower_to("/sys/fs/cgroup" + group + "/memory.max");
    }
  }
  return cap;
}

}  // namespace onceguard
