#pragma once

#include <cstddef>
#include <string_view>

#include "formats/json_tree.hpp"

namespace onceguard::config {

// YAML is read into JSON's tree. Its scalars are all strings, or null.
using Tree = formats::JsonTree;

// The defaults are for a config.
struct TreeLimits {
  std::size_t depth = 16;
  // Aliases of aliases can make a small file huge.
  std::size_t values = 200'000;
};

// Both throw std::invalid_argument: "<line>: <cause>".
Tree parse_yaml_config(std::string_view text, TreeLimits limits = {});
Tree parse_json_config(std::string_view text, TreeLimits limits = {});

}  // namespace onceguard::config
