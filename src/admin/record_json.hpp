#pragma once

#include <string>
#include <vector>

#include "admin/names.hpp"
#include "admin/records.hpp"

// The shapes that docs/openapi.yaml describes. `keys --json` prints the same.
namespace onceguard::admin {

// `steps` are added if there are any, as `keys show` does.
std::string to_json(const RecordView& view, const Names& names,
                    const std::vector<RecordView>& steps = {});
std::string to_json(const Listing& listing, const Names& names);

}  // namespace onceguard::admin
