#include "identity/key.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "identity/component_hasher.hpp"
#include "identity/fingerprint.hpp"
#include "identity/obstacles.hpp"

namespace onceguard::identity {
namespace {

using State = formats::Lookup::State;

// No key of one plain value starts with a zero byte, so these cannot be mistaken for one.
constexpr std::string_view content_key_mark{"\0c", 2};
constexpr std::string_view joined_key_mark{"\0k", 2};

bool starts_with_uuid(std::string_view text) {
  constexpr std::string_view shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  return std::ranges::equal(shape, text.substr(0, shape.size()), [](char wanted, char c) {
    return wanted == '-' ? c == '-'
                         : (c >= '0' && c <= '9') || (to_lower(c) >= 'a' && to_lower(c) <= 'f');
  });
}

bool looks_random(std::string_view value) {
  constexpr std::size_t shortest_run = 20;
  constexpr std::size_t start_of_uuid = 8;
  std::size_t run = 0;
  for (std::size_t at = 0; at < value.size(); ++at) {
    const char c = to_lower(value[at]);
    if (c == '-' && run >= start_of_uuid && starts_with_uuid(value.substr(at - start_of_uuid)))
      return true;
    run = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') ? run + 1 : 0;
    if (run == shortest_run) return true;
  }
  return false;
}

// Whether the key's values are alternatives, and not all of them needed.
bool takes_token(const policy::Route& route) {
  return route.mode == policy::Mode::token;
}

// `count` is the number of values in the whole key.
void append_key_value(Key& key, const formats::Source& source, std::string value,
                      std::size_t count) {
  // A tool's name may be long, but all its callers use it.
  const bool is_tool = source.kind == formats::Source::Kind::mcp && source.name == "tool";
  key.is_random = key.is_random || (!is_tool && looks_random(value));
  if (count == 1 && !value.starts_with('\0')) {
    key.bytes = std::move(value);
    return;
  }
  if (key.bytes.empty()) key.bytes = joined_key_mark;
  append_sized(key.bytes, value);
}

// In a key that includes `content`, the other sources may be absent, empty or long.
std::optional<Identity> read_beside_content(ParsedRequest& parsed, std::string& key,
                                            const ComponentHasher& hasher) {
  const policy::Route& route = parsed.route();
  for (const formats::Source& source : route.key) {
    if (source.kind == formats::Source::Kind::content) continue;
    const formats::Lookup found = parsed.find(source);
    if (found.state == State::present) {
      append_sized(key += '=', found.text);
      if (hasher.lists()) hasher.list({to_string(source)}, found.text);
    } else if (source.is_verified()) {
      return unauthenticated(&source);
    } else if (found.state != State::missing && found.state != State::unreadable) {
      return unreadable(source, found.state, parsed);
    } else if (route.required) {
      return keyless(route, {&source, 1});
    } else {
      key += '-';
    }
  }
  return std::nullopt;
}

// Fills `key`, or says why the request has none.
std::optional<Identity> read_sources(ParsedRequest& parsed, Key& key,
                                     const ComponentHasher& hasher) {
  const policy::Route& route = parsed.route();
  formats::Lookup token;
  const formats::Source* missing = nullptr;
  bool in_invalid_json = false;
  for (const formats::Source& source : route.key) {
    formats::Lookup found = parsed.find(source);
    if (source.is_verified() && found.state != State::present) return unauthenticated(&source);
    // An unreadable source counts as missing if the key is required: the request is then refused
    // anyway, unless its token is in another of the listed places.
    const bool is_proto = source.kind == formats::Source::Kind::proto;
    if (found.state == State::missing ||
        (found.state == State::unreadable && route.required && !is_proto)) {
      missing = &source;
      in_invalid_json = found.in_invalid_json;
      continue;
    }
    if (found.state != State::present) return unreadable(source, found.state, parsed);
    if (found.text.empty() || (found.text.size() > longest_key && !takes_token(route))) {
      return blocked(policy::Outcome::key_invalid,
                     concat({to_string(source), " must be 1 to 255 bytes"}));
    }
    if (hasher.lists()) hasher.list({to_string(source)}, found.text);
    if (takes_token(route)) {
      token.add(std::move(found.text));
      if (token.state == State::ambiguous) return unreadable(source, token.state, parsed);
    } else {
      append_key_value(key, source, std::move(found.text), route.key.size());
    }
  }
  if (takes_token(route)) {
    if (token.state == State::missing) return keyless(route, route.key);
    key.bytes = std::move(token.text);
  } else if (missing != nullptr) {
    Identity obstacle = keyless(route, {missing, 1});
    if (in_invalid_json) obstacle.reason += ": the body is not valid JSON";
    return obstacle;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Identity> read_key(ParsedRequest& parsed, Key& key,
                                 std::vector<Component>* components) {
  const ComponentHasher hasher{Component::Role::key, components};
  const policy::Route& route = parsed.route();
  key.is_content = route.keys_by_content();
  if (key.is_content) return read_beside_content(parsed, key.bytes, hasher);
  auto obstacle = read_sources(parsed, key, hasher);
  if (route.mode != policy::Mode::mcp || !obstacle ||
      obstacle->obstacle != policy::Outcome::unprotected) {
    return obstacle;
  }
  // A tool call without a key is known by its tool and arguments.
  key = {.is_content = true};
  return std::nullopt;
}

void add_content(ParsedRequest& parsed, Key& key, Identity& identity,
                 std::vector<Component>* components) {
  if (!key.is_content && !parsed.route().compare_content) return;
  const Fingerprint content = fingerprint_content(parsed, components);
  if (content.state == State::unreadable) {
    identity = unreadable_grpc_message(parsed);
  } else if (content.state != State::present) {
    identity = past_a_limit(content.state, parsed);
  } else if (key.is_content) {
    key.bytes = concat({content_key_mark, bytes_of(content.digest), key.bytes});
  } else {
    identity.fingerprint = content.digest;
  }
}

Key key_with_values(const policy::Route& route, std::span<const std::string> values) {
  if (route.keys_by_content()) {
    throw std::invalid_argument(
        concat({"route \"", route.name, "\" has no key: its requests are known by their content"}));
  }
  if (values.size() != (takes_token(route) ? 1 : route.key.size())) {
    throw std::invalid_argument(
        concat({"route \"", route.name, "\" needs a key value for ",
                listed(route.key, takes_token(route) ? " or " : ", then ")}));
  }
  Key key;
  for (std::size_t at = 0; at < values.size(); ++at)
    append_key_value(key, route.key[at], values[at], values.size());
  key.is_random = key.is_random && !takes_token(route);
  return key;
}

}  // namespace onceguard::identity
