#pragma once

#include <string>

#include "admin/json.hpp"
#include "admin/names.hpp"
#include "admin/records.hpp"

// The shapes that docs/openapi.yaml describes. `keys --json` prints the same.
namespace onceguard::admin {

std::string to_json(const RecordView& view, const Names& names);
std::string to_json(const Listing& listing, const Names& names);

// As `result`: JSON as it was written, other text as a string. Other bytes go in `result_hex`.
void add_result(JsonObject& object, std::string_view result);

}  // namespace onceguard::admin
