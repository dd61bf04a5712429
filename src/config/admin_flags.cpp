#include "base/text.hpp"
#include "config/addresses.hpp"
#include "config/config.hpp"

namespace onceguard::config {

void apply_admin_flags(const Flags& flags, Config& config) {
  config.observe |= flags.observe;
  if (config.admin || (flags.admin.empty() && !flags.observe)) return;
  const std::string_view token = trim_lines(flags.admin_token);
  if (token.empty()) {
    throw ConfigError{concat({flags.observe ? "--observe" : "--admin",
                              ": set ONCEGUARD_ADMIN_TOKEN to a secret for the admin listener"})};
  }
  Admin& admin = config.admin.emplace();
  admin.tokens.push_back({"admin", std::string{token}});
  try {
    if (!flags.admin.empty()) admin.listen = parse_listen(flags.admin);
  } catch (const std::exception& error) {
    throw ConfigError{concat({"--admin: ", error.what()})};
  }
}

}  // namespace onceguard::config
