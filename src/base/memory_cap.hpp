#pragma once

#include <cstddef>

// The limits that were set on this process's memory. Each is SIZE_MAX if there is none.
namespace onceguard {

// From `ulimit -v` or `ulimit -d`, which also count memory that is only reserved.
std::size_t address_space_cap();

// The lowest of that and of the control groups' limits.
std::size_t memory_cap();

}  // namespace onceguard
