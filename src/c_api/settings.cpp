#include "c_api/settings.hpp"

#include <stdexcept>
#include <utility>

#include "api/json_body.hpp"
#include "c_api/sqlite_file.hpp"
#include "stores/backend.hpp"

namespace onceguard::c_api {

Settings read_settings(std::string_view url, std::string_view options) {
  stores::check_url(url);
  const api::JsonBody body{
      options, {"namespace", "former_namespace", "encryption_keys", "close_timeout"}, "options"};
  auto rules = std::make_shared<policy::Rules>();
  rules->namespace_name = body.text("namespace").value_or("");
  rules->former_namespace = body.text("former_namespace");
  if (const std::vector<std::string> keys = body.texts("encryption_keys"); !keys.empty()) {
    try {
      rules->keyring = std::make_shared<const core::Keyring>(keys);
    } catch (const std::invalid_argument& error) {
      throw api::BadField("encryption_keys", error.what());
    }
  }
  Settings settings{with_absolute_path(url), std::move(rules)};
  settings.close_timeout = body.duration("close_timeout").value_or(settings.close_timeout);
  return settings;
}

}  // namespace onceguard::c_api
