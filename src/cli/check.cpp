#include "cli/commands.hpp"

#include <cstdio>

#include "base/text.hpp"
#include "cli/exit_status.hpp"
#include "cli/former_configs.hpp"
#include "cli/terminal.hpp"
#include "config/config.hpp"

namespace onceguard::cli {
namespace {

void print_former_configs(const history::View& view) {
  const std::vector<history::FormerRoute> routes = view.changed_routes();
  if (routes.empty())
    return print({"No former config is honoured: the store has no record of one."});
  Table table{{"FORMER ROUTE", "IS NOW", "LAST SERVED", "HONOURED UNTIL"}};
  for (const history::FormerRoute& former : routes) {
    const policy::Route* successor = view.successor_of(former);
    std::string name = former.route->name;
    if (const std::string& space = former.rules().namespace_name;
        space != view.own->rules.namespace_name)
      append(name, {" (namespace \"", space, "\")"});
    const bool is_of_release = former.derivation() == history::Derivation::release_0_1;
    table.push_back(
        {std::move(name), successor != nullptr ? successor->name : "(not guarded)",
         is_of_release ? "by 0.1, if ever" : history::format_store_time(former.config->served_at),
         history::format_store_time(former.until())});
  }
  print({"The records of these routes of former configs still stop their duplicates:"});
  print_table(std::move(table), "  ");
}

history::ViewPtr read_store(const std::string& file, const config::Config& config) {
  history::ViewPtr view = read_former_configs(file, config);
  if (const std::string cause = why_unbridged(*view, *config.rules); !cause.empty())
    throw config::ConfigError{concat({file, ": ", cause})};
  return view;
}

}  // namespace

int check(const CheckOptions& options) {
  const std::string& file = options.file;
  const config::Config config = config::load_file(file);
  for (const std::string& advice : config.advice) std::printf("warning: %s\n", advice.c_str());
  const history::ViewPtr view = options.live ? read_store(file, config) : nullptr;
  const std::size_t routes = config.rules->routes.size();
  std::printf("%s is valid: %zu guarded route%s\n", file.c_str(), routes, routes == 1 ? "" : "s");
  if (view) print_former_configs(*view);
  return options.api.files.empty() ? exit_ok : check_against_api(config, options.api);
}

}  // namespace onceguard::cli
