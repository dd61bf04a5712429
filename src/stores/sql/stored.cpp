#include "stores/sql/stored.hpp"

#include <limits>

#include "base/text.hpp"

namespace onceguard::stores::sql {
namespace {

using core::Command;
using core::Reply;

bool write(const Command& command, Instant now, Stored& stored, Reply& reply) {
  stored.value = command.value;
  stored.expires_at = command.value.empty() ? 0 : now + command.ttl.count();
  reply.status = Reply::Status::applied;
  return true;
}

bool increment(const Command& command, Instant now, Stored& stored, Reply& reply) {
  if (stored.value.empty()) stored = {"0", now + command.ttl.count()};
  const auto count = parse_integer<std::int64_t>(stored.value);
  if (!count || *count == std::numeric_limits<std::int64_t>::max()) {
    reply = {.status = Reply::Status::unavailable, .error = "the key holds no counter"};
    return false;
  }
  reply.status = Reply::Status::applied;
  reply.number = *count + 1;
  reply.time_left = Duration{stored.expires_at - now};
  stored.value = std::to_string(reply.number);
  return true;
}

}  // namespace

bool apply(const Command& command, Instant now, Stored& stored, Reply& reply) {
  const bool absent = !stored.is_live(now);
  if (absent) stored.value.clear();
  switch (command.kind) {
    case Command::Kind::read:
      break;
    case Command::Kind::insert:
      if (absent) return write(command, now, stored, reply);
      break;
    case Command::Kind::swap:
      if (stored.value == command.expected || (absent && command.or_absent)) {
        return write(command, now, stored, reply);
      }
      break;
    case Command::Kind::increment:
      return increment(command, now, stored, reply);
    case Command::Kind::clock:
      reply.status = Reply::Status::applied;
      reply.number = now;
      return false;
  }
  reply.status = Reply::Status::found;
  reply.value = stored.value;
  if (!absent) reply.time_left = Duration{stored.expires_at - now};
  return false;
}

}  // namespace onceguard::stores::sql
