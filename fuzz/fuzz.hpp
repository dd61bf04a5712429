#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

// Each target defines this.
void check_input(std::string_view input);

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is one file, and libFuzzer needs this.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  check_input({reinterpret_cast<const char*>(data), size});
  return 0;
}

inline void require(bool holds, const char* invariant) {
  if (holds) return;
  std::fprintf(stderr, "broken invariant: %s\n", invariant);
  std::abort();
}
