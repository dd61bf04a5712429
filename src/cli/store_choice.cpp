#include "cli/store_choice.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/percent.hpp"
#include "base/text.hpp"
#include "cli/exit_status.hpp"
#include "config/config.hpp"
#include "stores/backend.hpp"

namespace onceguard::cli {
namespace {

namespace fs = std::filesystem;

fs::path home_folder() {
  const char* home = std::getenv("HOME");
  if (home != nullptr && fs::path{home}.is_absolute()) return home;
  if (const passwd* user = getpwuid(geteuid())) return user->pw_dir;
  throw Exit(exit_usage, "this user has no home folder; give --store");
}

// XDG_STATE_HOME is ignored. Cron leaves it unset, so a job started by hand would use a different
// file and run again.
std::string users_own_store() {
  const fs::path folder = home_folder() / ".local/state/onceguard";
  std::error_code error;
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  if (error) {
    throw Exit(exit_try_later,
               concat({"cannot make ", folder.native(), ": ", error.message(), "; give --store"}));
  }
  return "sqlite:" + stores::escape_path((folder / "run.db").native());
}

}  // namespace

std::string checked_url(std::string_view origin, const std::string& url) {
  try {
    stores::check_url(url);
  } catch (const stores::OpenError& error) {
    throw Exit(exit_usage, concat({origin, ": ", error.what()}));
  }
  if (istarts_with(url, "memory")) {
    throw Exit(exit_usage, concat({origin,
                                   ": a memory store is private to one process; name a "
                                   "shared store, or use the gateway's admin API"}));
  }
  return url;
}

void require_existing_file(std::string_view url, std::string_view flags) {
  if (!iequals(take_until(url, ':'), "sqlite")) return;
  const std::string path = percent_decode(take_until(url, '?')).value_or("");
  if (!fs::exists(path)) {
    throw Exit(exit_failure, concat({"there is no store at ", path, "; name one with ", flags}));
  }
}

StoreChoice choose_store(const StoreFlags& flags) {
  if (flags.config_file) {
    const config::Config config = config::load_file(*flags.config_file);
    return {checked_url(flags.store ? "--store" : *flags.config_file,
                        flags.store.value_or(config.store)),
            config.rules};
  }
  const auto rules = std::make_shared<policy::Rules>();
  rules->namespace_name = flags.namespace_name.value_or("");
  if (flags.store) return {checked_url("--store", *flags.store), rules};
  const char* variable = std::getenv("ONCEGUARD_STORE");
  return {variable != nullptr ? checked_url("ONCEGUARD_STORE", variable) : users_own_store(),
          rules};
}

}  // namespace onceguard::cli
