#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace onceguard::formats {

// A part of a request or an answer, as settings such as `key`, `caller` and `success` name it.
struct Source {
  enum class Kind : std::uint8_t {
    header,
    cookie,
    query,
    form,
    path,
    json,
    xml,
    graphql,
    // A field of a gRPC message, and the tool or the idempotency key of an MCP tool call.
    proto,
    mcp,
    // A claim of a verified token, and a part of the auth service's answer.
    jwt,
    auth,
    // The rest take no name.
    ip,
    host,
    // Of an answer.
    body,
    status,
    // `content` in a key's list is the whole content, and `auto` in a caller's is the default rule.
    content,
    automatic,
  };

  Kind kind = Kind::ip;
  // What follows the colon.
  std::string name;
  // The steps of a JSON pointer, without their escapes, or those of an XML or a protobuf path.
  std::vector<std::string> pointer;

  bool in_body() const {
    return kind == Kind::form || kind == Kind::json || kind == Kind::xml || kind == Kind::graphql ||
           kind == Kind::proto || kind == Kind::mcp;
  }
  bool is_verified() const { return kind == Kind::jwt || kind == Kind::auth; }
  bool points_into_json() const {
    return kind != Kind::xml && kind != Kind::proto && !pointer.empty();
  }
  bool operator==(const Source&) const = default;
};

using Sources = std::vector<Source>;

inline bool has_kind(const Sources& sources, Source::Kind kind) {
  return std::ranges::any_of(sources, [kind](const Source& source) { return source.kind == kind; });
}

// Reads "header:N", "json:/pointer", "ip" and so on. Throws std::invalid_argument with the cause.
Source parse_source(std::string_view text);

std::string to_string(const Source& source);

}  // namespace onceguard::formats
