#pragma once

#include <string>
#include <vector>

#include "cli/discovery.hpp"
#include "config/config.hpp"

// The commands that main.cpp calls, apart from `run`, `keys` and those of discovery.hpp.
namespace onceguard::cli {

struct ServeOptions {
  // If empty, the flags say what to serve.
  std::string config_file;
  config::Flags flags;
};

// Runs the gateway until SIGTERM or SIGINT. Throws config::ConfigError for a bad config, and
// std::runtime_error, naming the setting, if it cannot start.
int serve(const ServeOptions& options);

struct CheckOptions {
  std::string file;
  // Also open the store, and list the former configs whose records still stop duplicates.
  bool live = false;
  ApiFlags api;
};

// Validates a config file and prints advice on it. Throws config::ConfigError or Exit.
int check(const CheckOptions& options);

struct ExplainOptions {
  std::string config_file;
  // Also show the ids that the store's former configs give.
  bool live = false;
  std::vector<std::string> request_files;
  // The address that each request came from. If there are fewer than requests, the last is reused.
  std::vector<std::string> peers{"127.0.0.1"};
};

// Prints how the gateway would identify the requests, without a store and without their values.
// Throws Exit or config::ConfigError.
void explain(const ExplainOptions& options);

struct CopyOptions {
  std::string from;
  std::string to;
};

// Copies every key with the time that it has left. It overwrites nothing, so it is safe to repeat.
int copy_store(const CopyOptions& options);

}  // namespace onceguard::cli
