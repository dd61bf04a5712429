#pragma once

#include <span>
#include <string_view>

namespace shop {

struct Asset {
  const char* path;
  const char* type;
  std::string_view content;
};

// The files of the order page, built into the program.
std::span<const Asset> assets();

}  // namespace shop
