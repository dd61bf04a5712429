#pragma once

#include <string_view>

#include "formats/json_tree.hpp"

namespace onceguard::config {

// YAML is read into JSON's tree. Its scalars are all strings, or null.
using Tree = formats::JsonTree;

// Both throw std::invalid_argument: "<line>: <cause>".
Tree parse_yaml_config(std::string_view text);
Tree parse_json_config(std::string_view text);

}  // namespace onceguard::config
