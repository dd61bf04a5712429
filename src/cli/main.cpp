#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "api/json_body.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/exit_status.hpp"
#include "cli/keys.hpp"
#include "cli/run.hpp"
#include "config/declarations.hpp"

namespace onceguard::cli {
namespace {

using Command = std::function<int()>;

// Tells an empty value from an absent flag: `--store "$UNSET"` must not pick the default store.
CLI::Option* add_optional(CLI::App& app, const char* name, std::optional<std::string>& value,
                          const char* help) {
  return app.add_option_function<std::string>(
      name, [&value](const std::string& given) { value = given; }, help);
}

CLI::Option* add_repeatable(CLI::App& app, const char* name, std::vector<std::string>& values,
                            const char* help) {
  return app.add_option(name, values, help)->allow_extra_args(false);
}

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
  flag("--claims", flags.claims, "HOST:PORT|unix:/PATH",
       "Serve the claims API, with or without --upstream. Its token is $ONCEGUARD_CLAIMS_TOKEN");
  flag("--admin", flags.admin, "HOST:PORT",
       "Serve the console and the metrics. The token is $ONCEGUARD_ADMIN_TOKEN");
  serve->add_flag("--observe", flags.observe,
                  "Count each endpoint's repeats, for the console and `suggest`. Without an admin "
                  "listener, it starts one on 127.0.0.1:8081");
  serve->callback([options, &command] {
    if (const char* token = std::getenv("ONCEGUARD_ADMIN_TOKEN"))
      options->flags.admin_token = token;
    if (const char* token = std::getenv("ONCEGUARD_CLAIMS_TOKEN"))
      options->flags.claims_token = token;
    if (options->config_file.empty() && options->flags.upstreams.empty() &&
        options->flags.claims.empty()) {
      throw CLI::RequiredError{"--config FILE or --upstream URL or --claims ADDRESS"};
    }
    command = [options] { return cli::serve(*options); };
  });
}

CLI::Option* add_api_flags(CLI::App& app, ApiFlags& flags, const char* help) {
  CLI::Option* files = add_repeatable(app, "--openapi", flags.files, help)->type_name("FILE");
  add_optional(app, "--base-path", flags.base_path,
               "What the API's paths start with at the gateway. Default: its first server's path")
      ->type_name("PATH")
      ->needs(files);
  return files;
}

void add_check(CLI::App& app, Command& command) {
  const auto options = std::make_shared<CheckOptions>();
  CLI::App* check = app.add_subcommand("check", "Validate a config file");
  check->add_option("file,-c,--config", options->file, "The YAML file, with or without the flag")
      ->type_name("FILE")
      ->required();
  check->add_flag("--live", options->live,
                  "Open the store, and list the former configs that it has records of");
  CLI::Option* api = add_api_flags(*check, options->api,
                                   "Exit with 1 if a write of this API has no route, or a route "
                                   "has no operation");
  add_optional(*check, "--service", options->api.service, "The service that the API describes")
      ->type_name("NAME")
      ->needs(api);
  check->callback([options, &command] { command = [options] { return cli::check(*options); }; });
}

void add_store_flags(CLI::App& app, StoreFlags& flags) {
  add_optional(app, "--store", flags.store,
               "Default: the config's, $ONCEGUARD_STORE, or ~/.local/state/onceguard/run.db")
      ->type_name("URL");
  CLI::Option* file = add_optional(app, "-c,--config", flags.config_file,
                                   "A gateway's config, for its store, namespace and routes");
  file->type_name("FILE");
  add_optional(app, "--namespace", flags.namespace_name, "For services that share a store")
      ->type_name("NAME")
      ->excludes(file);
}

void add_slot_flags(CLI::App& app, SlotFlags& flags, CLI::Option* key) {
  CLI::Option* every = add_optional(app, "--every", flags.every,
                                    "The key is per UTC time slot of this length (such as 24h)");
  every->type_name("DURATION")->needs(key);
  app.add_option("--offset", flags.offset, "Slots start this much later (3h: at 03:00 UTC)")
      ->type_name("DURATION")
      ->needs(every);
  CLI::Option* cron = add_optional(app, "--cron", flags.cron,
                                   "The key is per scheduled time (such as \"0 3 1 * *\")");
  cron->type_name("SCHEDULE")->needs(key)->excludes(every);
  add_optional(app, "--tz", flags.tz, "The schedule's zone (Europe/Berlin). Default: the host's")
      ->type_name("ZONE")
      ->needs(cron);
}

void add_run(CLI::App& app, Command& command, const std::vector<std::string>& words) {
  const auto options = std::make_shared<RunOptions>();
  CLI::App* run = app.add_subcommand("run", "Run a command once per key, across hosts");
  run->footer(
      "Exit status: the command's own; 0 if it is already done; 75 if it is running elsewhere,\n"
      "its key is held, the store is down or the lease is lost.");
  CLI::Option* key = run->add_option("--key", options->key, "Names the work");
  key->type_name("KEY")->required();
  add_slot_flags(*run, options->slot, key);
  CLI::Option* overlap =
      run->add_flag("--allow-overlap", options->allow_overlap, "Run while another slot still does");
  run->add_flag("--no-overlap", options->no_overlap, "Exit with 75 instead. This is the default")
      ->excludes(overlap);
  const auto flag = [&](const char* name, std::string& value, const char* type, const char* help) {
    run->add_option(name, value, concat({help, ". Default: ", value}))->type_name(type);
  };
  flag("--window", options->window, "DURATION", "How long a success is remembered");
  flag("--on-unknown", options->on_unknown, "hold|retry", "After a run that crashed or was killed");
  flag("--lease", options->lease, "DURATION", "How soon a crash is noticed");
  flag("--kill-after", options->kill_after, "DURATION",
       "From SIGTERM to SIGKILL if the lease is lost");
  flag("--group", options->group, "NAME", "Each group has its own keys");
  add_repeatable(*run, "--former-group", options->former_groups, "A name that the group had before")
      ->type_name("NAME");
  add_store_flags(*run, options->store);
  run->add_flag("-q,--quiet", options->quiet, "Say nothing if it is done or running elsewhere");
  run->add_option("command", "After --: the command and its arguments")
      ->type_name("")
      ->expected(0, -1)
      ->allow_extra_args();
  run->callback([options, run, words, &command] {
    if (words.empty() || run->count("command") > 0)
      throw CLI::ValidationError{
          "Give the command after --, as in: onceguard run --key K -- ./report"};
    options->command = words;
    command = [options] { return cli::run(*options); };
  });
}

// If `needs_key` is false, a route or a caller alone may be given, which selects many records.
void add_record_flags(CLI::App& app, KeysOptions& options, bool needs_key = true) {
  admin::KeyQuery& known_as = options.known_as;
  CLI::Option* id = app.add_option("id", options.id, "As in Onceguard-Key and the log");
  id->type_name("ID");
  CLI::Option* key = add_repeatable(
      app, "--key", known_as.key, "Such as an order number; repeat it for a key of several parts");
  key->type_name("KEY")->excludes(id);
  for (CLI::Option* part :
       {app.add_option("--route", known_as.route, "The name of the key's route in the config")
            ->type_name("NAME"),
        add_repeatable(app, "--caller", known_as.caller,
                       "The value of each of the route's caller sources")
            ->type_name("VALUE"),
        app.add_option("--group", known_as.group, "Or its consumer group or guard. Default: run")
            ->type_name("NAME")}) {
    needs_key ? part->needs(key) : part->excludes(id);
  }
  add_slot_flags(app, options.slot, key);
}

void add_keys(CLI::App& app, Command& command) {
  const auto options = std::make_shared<KeysOptions>();
  CLI::App* keys = app.add_subcommand("keys", "Inspect and resolve records")->require_subcommand(1);
  const auto add = [&](const char* name, const char* help, void (*action)(const KeysOptions&)) {
    CLI::App* added = keys->add_subcommand(name, help);
    add_store_flags(*added, options->store);
    added->add_flag("--json", options->json, "Print JSON");
    return added->callback([options, action, &command] {
      command = [options, action] {
        action(*options);
        return exit_ok;
      };
    });
  };
  const auto add_paging = [&](CLI::App& to) {
    to.add_option("--limit", options->limit, "About how many; 0 for all. Default: 100")
        ->type_name("COUNT")
        ->check(CLI::Range(0, 1'000'000'000).description(""));
    to.add_option("--cursor", options->cursor, "Go on where a listing ended")->type_name("CURSOR");
  };
  const auto audited = [&](CLI::App* to) {
    to->add_option("--reason", options->reason, "For the audit trail")->type_name("TEXT");
    return to;
  };
  const auto of_one_record = [&](CLI::App* to) {
    add_record_flags(*to, *options);
    return to;
  };
  const auto of_one_revision = [&](CLI::App* to) {
    to->add_option("--revision", options->revision,
                   "Only if the record is still as `show` showed it")
        ->type_name("REVISION");
    return audited(of_one_record(to));
  };

  CLI::App* list = add("list", "List records", list_keys);
  list->add_option("--state", options->state, "running, done, unknown or unreadable")
      ->type_name("STATE");
  list->add_option("--route,--group", options->known_as.route, "Only of this route or group")
      ->type_name("NAME");
  list->add_option("--label", options->label, "Only with this label")->type_name("NAME:VALUE");
  list->add_option("--call", options->call, "Only this call and its steps")->type_name("ID");
  add_paging(*list);

  audited(of_one_record(add("show", "Show one record", show_key)));
  CLI::App* resolve =
      audited(add("resolve", "Resolve unknown records from a file; safe to repeat", resolve_keys));
  resolve
      ->add_option(
          "file", options->file,
          R"(JSON lines of {"id", "effect": "done" or "none", "answer"}; - is standard input)")
      ->type_name("FILE")
      ->required();
  resolve->add_flag("--dry-run", options->dry_run, "Only say what would change");

  of_one_revision(
      add("release", "Free a key whatever its state, so that its work can run again", release_key))
      ->add_flag("--force", options->force, "Even if the work is still running");
  CLI::App* done =
      of_one_revision(add("mark-done", "Record that unknown work did happen", mark_key_done));
  add_optional(*done, "--answer", options->answer,
               R"(To replay: {"status": 201, "headers": {}, "body": "text"})")
      ->type_name("JSON");
  add_optional(*done, "--result", options->result, "To replay to a client of the claims API")
      ->type_name("JSON");
  add_optional(*done, "--keep-for", options->keep_for,
               "Default: the window, or the rest of the hold if that is longer")
      ->type_name("DURATION");

  CLI::App* erase =
      audited(add("erase", "Drop answers and labels; the keys stay taken", erase_keys));
  add_record_flags(*erase, *options, /*needs_key=*/false);
  erase->add_option("--label", options->label, "Of all records with this label")
      ->type_name("NAME:VALUE");
  erase->add_flag("--dry-run", options->dry_run, "Only say what would change");

  add_paging(*of_one_record(
      add("history", "Show who changed records or read their answers", show_history)));
}

void add_store(CLI::App& app, Command& command) {
  const auto options = std::make_shared<CopyOptions>();
  CLI::App* store = app.add_subcommand("store", "Work on a whole store")->require_subcommand(1);
  CLI::App* copy = store->add_subcommand("copy", "Copy every key to another store");
  copy->footer(
      "Stop all that writes to the old store first. No key is overwritten, so it is safe to "
      "repeat.\n"
      "Exit status: 1 if work was running or a key differs in the new store; 75 if a store "
      "failed.");
  copy->add_option("--from", options->from, "The old store")
      ->envname("ONCEGUARD_FROM_STORE")
      ->type_name("URL")
      ->required();
  copy->add_option("--to", options->to, "The new store")
      ->envname("ONCEGUARD_TO_STORE")
      ->type_name("URL")
      ->required();
  copy->callback([options, &command] { command = [options] { return copy_store(*options); }; });
}

void add_explain(CLI::App& app, Command& command) {
  const auto options = std::make_shared<ExplainOptions>();
  CLI::App* explain = app.add_subcommand("explain", "Show why two requests are the same, or not");
  explain->add_option("-c,--config", options->config_file, "The gateway's config")
      ->type_name("FILE")
      ->required();
  explain->add_option("requests", options->request_files, "One or two saved HTTP requests")
      ->type_name("FILE")
      ->expected(1, 2)
      ->required();
  add_repeatable(*explain, "--peer", options->peers,
                 "The address that they came from; twice for two. Default: 127.0.0.1")
      ->type_name("IP");
  explain->add_flag("--live", options->live,
                    "Open the store, and show the ids that former configs give");
  explain->callback([options, &command] {
    command = [options] {
      cli::explain(*options);
      return exit_ok;
    };
  });
}

void add_suggest(CLI::App& app, Command& command) {
  const auto options = std::make_shared<SuggestOptions>();
  CLI::App* suggest = app.add_subcommand("suggest", "Propose routes, from traffic or from an API");
  CLI::Option* api = add_api_flags(*suggest, options->api, "An OpenAPI 3 document");
  suggest
      ->add_option("--admin", options->admin_url,
                   "The admin listener of a gateway that observes. The token is "
                   "$ONCEGUARD_ADMIN_TOKEN")
      ->type_name("URL")
      ->excludes(api);
  add_optional(*suggest, "--config", options->config_file,
               "Leave out the API's writes that this config covers")
      ->type_name("FILE")
      ->needs(api);
  suggest->add_flag("--json", options->json, "Print JSON, which has no room for the evidence");
  suggest->callback([options, &command] {
    if (options->admin_url.empty() && options->api.files.empty())
      throw CLI::RequiredError{"--admin URL or --openapi FILE"};
    command = [options] { return cli::suggest(*options); };
  });
}

void add_verify(CLI::App& app, Command& command) {
  const auto options = std::make_shared<VerifyOptions>();
  CLI::App* verify = app.add_subcommand("verify", "Send real duplicates, and see what runs twice");
  verify->footer(
      "Exit status: 1 if work ran twice or a caller got another's answer; 2 if a request could\n"
      "not be tried.");
  verify->add_option("requests", options->request_files, "Saved HTTP requests, or HAR files")
      ->type_name("FILE")
      ->required();
  verify->add_option("--url", options->url, "The only address that is sent to")
      ->type_name("URL")
      ->required();
  verify->add_flag("--yes", options->yes, "Make the writes. Without it, only say what they are");
  add_optional(*verify, "--count", options->count_command,
               "Prints how often the work has run. Without it, answers are compared")
      ->type_name("COMMAND");
  add_optional(*verify, "--key", options->key,
               "Where the key is, such as json:/order_no. Default: Idempotency-Key or {{key}}")
      ->type_name("SOURCE");
  add_repeatable(*verify, "--header", options->headers, "Takes the place of the saved header")
      ->type_name("'NAME: VALUE'");
  add_repeatable(*verify, "--second-caller", options->second_caller, "Another caller's credential")
      ->type_name("'NAME: VALUE'");
  verify->add_flag("--strict", options->strict, "Exit with 1 for an unproved probe too");
  const auto flag = [&](const char* name, std::string& value, const char* type, const char* help) {
    verify->add_option(name, value, help)->type_name(type);
  };
  flag("--junit", options->junit_file, "FILE", "Also write the report as JUnit XML");
  flag("--har-host", options->har_host, "HOST", "Of a HAR file, take the writes to this host");
  flag("--ca", options->ca_file, "FILE", "Trusted in place of the system's authorities");
  flag("--timeout", options->timeout, "DURATION", "For each answer. Default: 30s");
  flag("--settle", options->settle, "DURATION", "The wait before each count. Default: 100ms");
  verify->callback(
      [options, &command] { command = [options] { return verify_requests(*options); }; });
}

void add_schema(CLI::App& app, Command& command) {
  app.add_subcommand("schema", "Print the JSON Schema of a config, for editors")
      ->callback([&command] {
        command = [] {
          return std::puts(config::json_schema().c_str()) < 0 ? exit_failure : exit_ok;
        };
      });
}

int fail(const std::exception& error, int status) {
  std::fprintf(stderr, "onceguard: %s\n", error.what());
  return status;
}

// What follows "run ... --" is kept from CLI11, which would split a word such as "[a,b]".
std::vector<std::string> take_words_to_run(int& argc, char** argv) {
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view{"--"});
  if (dashes == end || argv[1] != std::string_view{"run"}) return {};
  argc = static_cast<int>(dashes - argv);
  return {dashes + 1, end};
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
  add_run(app, command, take_words_to_run(argc, argv));
  add_keys(app, command);
  add_store(app, command);
  add_explain(app, command);
  add_suggest(app, command);
  add_verify(app, command);
  add_schema(app, command);
  try {
    app.parse(argc, argv);
    return command();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_ok : exit_usage;
  } catch (const Exit& error) {
    return fail(error, error.status());
  } catch (const api::BadField& error) {
    return fail(std::invalid_argument{concat({"--", error.what()})}, exit_usage);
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
