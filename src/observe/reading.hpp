#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "http/message.hpp"
#include "observe/hash.hpp"
#include "observe/names.hpp"
#include "policy/rules.hpp"

namespace onceguard::observe {

enum class Protocol : std::uint8_t { http, graphql, json_rpc, mcp, grpc };

// A field that two tries of one request may differ in.
struct Mark {
  std::uint32_t name = 0;
  // A hash or, of a time, the last bits of its milliseconds plus a secret.
  std::uint32_t value = 0;
  FieldRole role = FieldRole::content;
  bool has_whole_seconds = false;

  bool is_time() const { return role == FieldRole::sending_time || role == FieldRole::some_time; }
  bool is_of_sending() const { return observe::is_of_sending(role); }
};

inline constexpr std::size_t most_marks = 6;
inline constexpr std::size_t most_credentials = 4;
inline constexpr std::size_t largest_compared_body = 256 << 10;

// What is left of a request once its values are gone: hashes, and the names of some fields.
struct Reading {
  Protocol protocol = Protocol::http;
  // An MCP tool or a JSON-RPC method.
  std::string operation;
  // A GraphQL query, or an MCP message other than a tool's call.
  bool only_reads = false;

  std::size_t body_size = 0;
  Hash caller = 0;
  // All of the content but the values of the marks.
  Hash content = 0;
  // The names of the fields at the top of the body.
  Hash shape = 0;
  std::vector<Mark> marks;
  // The source of each mark, such as "json:/sentAt".
  std::vector<std::string> mark_sources;

  // Empty if it has no key.
  std::string key_source;
  // The key, the path and, unless the key is random, the caller.
  Hash key = 0;
  // The key is a webhook's event id.
  bool is_event = false;

  // The sources of its credentials, such as "header:Authorization".
  std::vector<std::string> credentials;
  // Such as "okhttp" or "browser".
  std::string client;
  bool loads_a_page = false;
};

Reading read_request(const http::RequestView& request, const policy::Rules& rules, Hash secret);

}  // namespace onceguard::observe
