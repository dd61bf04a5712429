#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "admin/records.hpp"
#include "api/json_body.hpp"

// Applies an operator's decisions on held records, for the admin API and the `keys` command.
namespace onceguard::admin {

// Throws api::BadField for a `result` on the record of a route, which replays only answers, and
// for an `answer` on that of a route that replays nothing.
void check_fits_record(const policy::Rules& rules, const std::string& id,
                       const api::JsonBody& body);

// Reads {"id", "effect", ...}. Throws api::BadField.
core::Intervention read_decision(const policy::Rules& rules, std::string_view json);

struct Resolution {
  std::string id;
  recovery::ChangeResult result;

  // resolved, unchanged, or failed if the store was unavailable.
  std::string_view status() const;
};

// The results are in order. The callback runs once, on the thread of the store's callbacks.
void resolve_all(const Actor& actor, std::vector<core::Intervention> findings,
                 std::function<void(std::vector<Resolution>)> callback);

std::string to_json(const Resolution& resolution);
std::string to_json(const std::vector<Resolution>& resolutions);

}  // namespace onceguard::admin
