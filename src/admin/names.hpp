#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "request/rules.hpp"

// Between record ids and what people call things.
namespace onceguard::admin {

// An id holds only a slug of its route's or group's name.
class Names {
 public:
  explicit Names(const request::Rules& rules, const std::vector<std::string>& groups = {});

  // The one known name with this id prefix, or else the slug.
  std::string of(std::string_view id_prefix) const;

 private:
  std::map<std::string, std::string, std::less<>> by_prefix_;
};

// A record as an operator knows it: by a route or a group, and a key such as an order number.
struct KeyQuery {
  std::string route;
  std::string group;
  std::vector<std::string> key;
  std::vector<std::string> caller;
};

// Throws BadField.
std::string record_id_for(const request::Rules& rules, const KeyQuery& query);

// The id of a key of the claims API, of `run`, or of a guard of the library. Throws BadField.
std::string group_record_id(std::string_view namespace_name, std::string_view group,
                            std::string_view key);

}  // namespace onceguard::admin
