#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <cstdio>
#include <functional>

#include "cli/check.hpp"
#include "cli/exit_status.hpp"
#include "cli/serve.hpp"

namespace onceguard::cli {
namespace {

// Set by the subcommand that was given.
using Command = std::function<int()>;

void add_serve(CLI::App& app, Command& command) {
  const auto options = std::make_shared<ServeOptions>();
  config::Flags& flags = options->flags;
  CLI::App* serve = app.add_subcommand("serve", "Run the gateway in front of an HTTP service");
  CLI::Option* file = serve->add_option("-c,--config", options->config_file,
                                        "YAML file with the routes and all other settings");
  file->type_name("FILE");
  const auto flag = [&](const char* name, auto& value, const char* type, const char* help) {
    serve->add_option(name, value, help)->type_name(type)->excludes(file);
  };
  flag("--upstream", flags.upstreams, "URL",
       "Without a file: the service to guard. POST, PUT, PATCH and DELETE with an "
       "Idempotency-Key are replayed");
  flag("--listen", flags.listen, "HOST:PORT", "Default: 127.0.0.1:8080");
  flag("--store", flags.store, "URL", "Default: sqlite:onceguard.db");
  flag("--debounce", flags.debounce, "DURATION",
       "Also refuse repeats of requests without a key, for this long (such as 5s)");
  serve->callback([options, &command] {
    if (options->config_file.empty() && options->flags.upstreams.empty()) {
      throw CLI::RequiredError{"--config FILE or --upstream URL"};
    }
    command = [options] { return cli::serve(*options); };
  });
}

void add_check(CLI::App& app, Command& command) {
  const auto file = std::make_shared<std::string>();
  CLI::App* check = app.add_subcommand("check", "Validate a config file");
  check->add_option("file", *file, "The YAML file")->type_name("FILE")->required();
  check->callback([file, &command] { command = [file] { return cli::check(*file); }; });
}

int fail(const std::exception& error, int status) {
  std::fprintf(stderr, "onceguard: %s\n", error.what());
  return status;
}

int dispatch(int argc, char** argv) {
  CLI::App app{"Makes an operation run once.", "onceguard"};
  app.set_version_flag("--version", "onceguard " ONCEGUARD_VERSION);
  app.require_subcommand(0, 1);
  Command command = [&app] {
    std::fputs(app.help().c_str(), stderr);
    return exit_usage;
  };
  add_serve(app, command);
  add_check(app, command);
  try {
    app.parse(argc, argv);
    return command();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_ok : exit_usage;
  } catch (const config::ConfigError& error) {
    return fail(error, exit_usage);
  } catch (const std::exception& error) {
    return fail(error, exit_failure);
  }
}

}  // namespace
}  // namespace onceguard::cli

int main(int argc, char** argv) {
  return onceguard::cli::dispatch(argc, argv);
}
