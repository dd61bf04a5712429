#include "admin/names.hpp"

#include "admin/json.hpp"
#include "core/record_id.hpp"
#include "request/identity.hpp"

namespace onceguard::admin {
namespace {

constexpr std::size_t longest_key = 255;

std::string slug_in(std::string_view id_prefix) {
  return std::string{id_prefix.substr(0, id_prefix.find(':'))};
}

void check_size(std::string_view field, std::string_view text) {
  if (text.empty() || text.size() > longest_key) throw BadField(field, "must be 1 to 255 bytes");
}

}  // namespace

Names::Names(const request::Rules& rules, const std::vector<std::string>& groups) {
  const auto add = [this](const std::string& prefix, const std::string& name) {
    std::string& known = by_prefix_.emplace(prefix, name).first->second;
    if (known != name) known = slug_in(prefix);
  };
  for (const request::Route& route : rules.routes) add(route.key_space.id_prefix(), route.name);
  for (const std::string& group : groups) add(core::KeySpace{"", group}.id_prefix(), group);
}

std::string Names::of(std::string_view id_prefix) const {
  const auto found = by_prefix_.find(id_prefix);
  return found == by_prefix_.end() ? slug_in(id_prefix) : found->second;
}

std::string record_id_for(const request::Rules& rules, const KeyQuery& query) {
  if (query.route.empty() == query.group.empty()) {
    throw BadField("route", "give either a route or a group");
  }
  if (!query.group.empty()) {
    if (query.key.size() != 1) throw BadField("key", "a group takes exactly one");
    if (!query.caller.empty()) throw BadField("caller", "a group has none");
    return group_record_id(rules.namespace_name, query.group, query.key.front());
  }
  const request::Route* route = rules.route_named(query.route);
  if (route == nullptr) throw BadField("route", "the config has none of that name");
  try {
    return request::record_id_of(*route, query.key, query.caller);
  } catch (const std::invalid_argument& error) {
    throw BadField("key", error.what());
  }
}

std::string group_record_id(std::string_view namespace_name, std::string_view group,
                            std::string_view key) {
  check_size("group", group);
  check_size("key", key);
  return core::KeySpace{namespace_name, group}.record_id("", key);
}

}  // namespace onceguard::admin
