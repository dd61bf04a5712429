#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// Lua for the steps that no single Redis command takes. A script reports a refused write as its
// own result, so that the caller knows that nothing was written.
namespace onceguard::stores::redis {

enum class Script : std::uint8_t {
  // 1 key -> {value, time left}, with an empty value if absent. ARGV[1] is the last byte wanted.
  read,
  // 1 key, value, ttl -> the old value or nil. What SET NX GET does since Redis 7.
  insert,
  // N different keys; for each the expected value, the new one and the ttl; then one word of N
  // flags, '1' for or_absent. -> {position, value or error, time left, ...} of those not written.
  swap,
  // 1 key, ttl -> {count, time left}
  increment,
  // 1 key, to pick the shard -> {seconds, microseconds}
  clock,
};

inline constexpr std::size_t script_count = 5;

std::string_view source_of(Script script);
std::string_view sha1_of(Script script);

}  // namespace onceguard::stores::redis
