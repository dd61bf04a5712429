#include <cstdlib>

#include "base/text.hpp"
#include "cli/discovery.hpp"
#include "cli/exit_status.hpp"
#include "cli/terminal.hpp"
#include "formats/json_tree.hpp"
#include "http/h1/client.hpp"
#include "openapi/coverage.hpp"

namespace onceguard::cli {
namespace {

std::vector<openapi::Operation> operations_of(const ApiFlags& api) {
  std::vector<openapi::Operation> operations;
  for (const std::string& file : api.files)
    std::ranges::move(openapi::read_operations(file, api.base_path),
                      std::back_inserter(operations));
  return operations;
}

std::optional<std::size_t> number_of_service(const policy::Rules& rules, const ApiFlags& api) {
  if (!api.service) return std::nullopt;
  const auto found = std::ranges::find(rules.services, *api.service, &policy::Service::name);
  if (found == rules.services.end())
    throw Exit(exit_usage, concat({"--service: the config has no service \"", *api.service, "\""}));
  return found - rules.services.begin() + 1;
}

h1::Client::Request request_for_suggestion(const SuggestOptions& options) {
  h1::Client::Request request{.timeout = std::chrono::seconds{30}, .max_answer = 16 << 20};
  try {
    request.url = net::parse_url(options.admin_url);
  } catch (const std::invalid_argument& error) {
    throw Exit(exit_usage, concat({"--admin: ", error.what()}));
  }
  append(request.url.target, {request.url.target.ends_with('/') ? "" : "/",
                              "v1/suggestion?format=", options.json ? "json" : "yaml"});
  const char* variable = std::getenv("ONCEGUARD_ADMIN_TOKEN");
  const std::string_view token = trim_lines(variable != nullptr ? variable : "");
  if (token.empty() || !http::can_be_sent({"Authorization", token}))
    throw Exit(exit_usage, "set ONCEGUARD_ADMIN_TOKEN to a token of the admin listener");
  request.headers.emplace_back("Authorization", concat({"Bearer ", token}));
  return request;
}

std::string ask_gateway(const SuggestOptions& options) {
  net::Loop loop;
  h1::Client client{loop};
  std::optional<http::Answer> answer;
  std::string failure;
  client.send(request_for_suggestion(options),
              [&](std::optional<http::Answer> given, std::string_view cause) {
                answer = std::move(given);
                failure = cause;
                loop.stop();
              });
  loop.run();
  if (!answer) throw Exit(exit_try_later, concat({"--admin: ", failure}));
  if (answer->status == 200) return std::move(answer->body);
  if (answer->status == 401)
    throw Exit(exit_failure, "ONCEGUARD_ADMIN_TOKEN is no admin token of this gateway");
  const formats::JsonTree problem = formats::parse_json(answer->body, 2).root;
  if (problem.string("code") == "not_observing")
    throw Exit(exit_failure, printable(problem.string("detail")));
  throw Exit(exit_failure, concat({"--admin: got ", std::to_string(answer->status),
                                   ", and no suggestion; is this the admin listener's address?"}));
}

std::string suggest_from_api(const SuggestOptions& options) {
  std::vector<openapi::Operation> operations = operations_of(options.api);
  if (options.config_file) {
    const config::Config config = config::load_file(*options.config_file);
    const auto service = number_of_service(*config.rules, options.api);
    operations = openapi::check_coverage(config, operations, service).without_route;
  }
  const observe::Proposal proposal = openapi::propose(operations);
  return options.json ? to_json(proposal) : to_yaml(proposal);
}

}  // namespace

int check_against_api(const config::Config& config, const ApiFlags& api) {
  const openapi::Coverage coverage =
      openapi::check_coverage(config, operations_of(api), number_of_service(*config.rules, api));
  for (const std::string& warning : coverage.warnings) print({"warning: ", warning});
  for (const std::string& fault : coverage.faults) print({"error: ", fault});
  print({"The API's writes: ", std::to_string(coverage.guarded), " with a route, ",
         std::to_string(coverage.listed_as_unguarded), " listed as unguarded"});
  if (!coverage.without_route.empty())
    print({"To get routes for the rest, run: onceguard suggest --openapi API --config FILE"});
  return coverage.faults.empty() ? exit_ok : exit_failure;
}

int suggest(const SuggestOptions& options) {
  const std::string text =
      options.api.files.empty() ? ask_gateway(options) : suggest_from_api(options);
  for (std::string_view rest = text; !rest.empty();) print({take_until(rest, '\n')});
  return exit_ok;
}

}  // namespace onceguard::cli
