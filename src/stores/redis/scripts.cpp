#include "stores/redis/scripts.hpp"

#include <openssl/sha.h>

#include <array>

#include "base/crypto.hpp"

namespace onceguard::stores::redis {
namespace {

constexpr std::string_view read_source = R"(
local value = redis.pcall('GETRANGE', KEYS[1], 0, ARGV[1])
if type(value) == 'table' then return value end
return {value, redis.call('PTTL', KEYS[1])}
)";

constexpr std::string_view insert_source = R"(
local old = redis.pcall('GET', KEYS[1])
if old then return old end
local written = redis.pcall('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return written.err and written or false
)";

// A full Redis lets a script go on once it has written anything, and the PEXPIRE that changes
// nothing counts as a write. So running work can record its result while new claims are refused.
constexpr std::string_view swap_source = R"(
local old = redis.pcall('GET', KEYS[1]) or ''
if type(old) == 'table' then return {1, old, 0} end
if old ~= ARGV[1] and (old ~= '' or ARGV[4] ~= '1') then
  return {1, old, redis.call('PTTL', KEYS[1])}
end
local written
if ARGV[2] == '' then
  written = redis.pcall('DEL', KEYS[1])
else
  written = redis.pcall('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
  if written.err and old ~= '' and written.err:find('OOM', 1, true) then
    local same = string.format('%d', math.max(redis.call('PTTL', KEYS[1]), 1))
    redis.pcall('PEXPIRE', KEYS[1], same)
    written = redis.pcall('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
  end
end
if type(written) == 'table' and written.err then
  return {1, written, redis.call('PTTL', KEYS[1])}
end
return {}
)";

constexpr std::string_view swaps_source = R"(
local keys, args, try, missed = KEYS, ARGV, redis.pcall, {}
local held = redis.call('MGET', unpack(keys))
for i = 1, #keys do
  local key, old, value, miss = keys[i], held[i] or '', args[3 * i - 1], nil
  if old == '' or old ~= args[3 * i - 2] then
    miss = old
  elseif value == '' then
    local deleted = try('DEL', key)
    if type(deleted) == 'table' then miss = deleted end
  else
    local written = try('SET', key, value, 'PX', args[3 * i])
    if written.err then miss = written end
  end
  if miss then
    local n = #missed
    missed[n + 1], missed[n + 2], missed[n + 3] = i, miss, try('PTTL', key)
  end
end
return missed
)";

constexpr std::string_view increment_source = R"(
local count = redis.pcall('INCR', KEYS[1])
if type(count) == 'table' then return count end
if count == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return {count, redis.call('PTTL', KEYS[1])}
)";

constexpr std::array<std::string_view, script_count> sources{
    read_source,  insert_source,    swap_source,
    swaps_source, increment_source, "return redis.call('TIME')"};

using Sha1Text = std::array<char, std::size_t{2} * SHA_DIGEST_LENGTH>;

std::array<Sha1Text, script_count> hash_sources() {
  std::array<Sha1Text, script_count> hashes{};
  for (std::size_t i = 0; i < script_count; ++i) {
    std::array<char, SHA_DIGEST_LENGTH> hash{};
    SHA1(reinterpret_cast<const unsigned char*>(sources[i].data()), sources[i].size(),
         reinterpret_cast<unsigned char*>(hash.data()));
    to_hex({hash.data(), hash.size()}).copy(hashes[i].data(), hashes[i].size());
  }
  return hashes;
}

}  // namespace

std::string_view source_of(Script script) {
  return sources[static_cast<std::size_t>(script)];
}

std::string_view sha1_of(Script script) {
  static const auto hashes = hash_sources();
  const Sha1Text& hash = hashes[static_cast<std::size_t>(script)];
  return {hash.data(), hash.size()};
}

}  // namespace onceguard::stores::redis
