#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"

// The commands that find the endpoints which need a guard, and prove that they have one.
namespace onceguard::cli {

struct ApiFlags {
  std::vector<std::string> files;
  std::optional<std::string> base_path;
  std::optional<std::string> service;
};

// Prints how the config covers the API. Returns exit_failure if a write has no route, or a route no
// operation. Throws config::ConfigError or Exit.
int check_against_api(const config::Config& config, const ApiFlags& api);

struct SuggestOptions {
  // Empty if `api` has files.
  std::string admin_url;
  ApiFlags api;
  // The operations that it covers are left out.
  std::optional<std::string> config_file;
  bool json = false;
};

int suggest(const SuggestOptions& options);

struct VerifyOptions {
  std::vector<std::string> request_files;
  std::string url;
  bool yes = false;
  bool strict = false;
  std::optional<std::string> count_command;
  std::optional<std::string> key;
  // Each is "Name: value".
  std::vector<std::string> headers;
  std::vector<std::string> second_caller;
  std::string har_host;
  std::string junit_file;
  std::string ca_file;
  std::string timeout = "30s";
  std::string settle = "100ms";
};

int verify_requests(const VerifyOptions& options);

}  // namespace onceguard::cli
