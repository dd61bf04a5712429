#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// What the name and the look of a field, a header or a path say about it.
namespace onceguard::observe {

enum class FieldRole : std::uint8_t {
  content,
  // These three say when or how a request was sent, and nothing about what it asks for.
  sending_time,
  nonce,
  signature,
  // A time or an id that may be made anew for each try, or may tell two orders apart.
  some_time,
  some_id,
  // The client's own name for the work.
  key,
};

inline bool is_of_sending(FieldRole role) {
  return role == FieldRole::sending_time || role == FieldRole::nonce ||
         role == FieldRole::signature;
}

struct Instant {
  std::int64_t milliseconds = 0;
  bool has_whole_seconds = false;
};

// Reads Unix time in seconds to nanoseconds, ISO 8601 and yyyyMMddHHmmss. It ignores the zone.
std::optional<Instant> instant_in(std::string_view text);

// `parent` is the name of the object that holds the field, and empty at the top.
FieldRole role_of_field(std::string_view parent, std::string_view name, std::string_view value);

// Such as "orderId", "order_no" and "number".
bool names_an_id(std::string_view name);

// Idempotency-Key and its kin.
bool is_key_header(std::string_view name);
// A header in which a webhook's sender names its event.
bool is_event_header(std::string_view name);

// Whether the path's last word is one like "search" or "list".
bool sounds_like_a_read(std::string_view path);

// Whether this is a name that a programmer chose, and so may be kept. It is not if it looks like a
// number, an address, a token or free text.
bool is_word(std::string_view text);

}  // namespace onceguard::observe
