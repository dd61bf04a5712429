#pragma once

#include <optional>
#include <string>
#include <vector>

// Reads OpenAPI 3.0 and 3.1, in JSON or YAML.
namespace onceguard::openapi {

struct Operation {
  // In upper case.
  std::string method;
  // With the server's base path, and fit for a route's `match`.
  std::string path;
  // "file:line".
  std::string place;

  // Where it takes an idempotency key, such as "header:Idempotency-Key". Empty if it takes none.
  std::string key_source;
  bool needs_key = false;
  // It answers with a page or a redirect.
  bool is_form = false;
  // It answers with a 201.
  bool creates = false;
  // The sources of its fields that are named like a time of sending or a nonce.
  std::vector<std::string> volatile_fields;
};

// `base_path` takes the place of the path in the document's `servers`. Throws config::ConfigError,
// naming the file and the cause.
std::vector<Operation> read_operations(const std::string& file,
                                       const std::optional<std::string>& base_path);

}  // namespace onceguard::openapi
