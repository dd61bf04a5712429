#pragma once

#include <algorithm>
#include <cstdint>

#include "stores/sql/stored.hpp"

namespace onceguard::stores::sqlite {

// A record's place in its table: the time at which it expires, then 20 bits that tell apart the
// records of that millisecond. So records with one lifetime are appended together, the expired ones
// are the table's first, and an id alone shows whether its record is still worth reading.
using RowId = std::int64_t;

inline constexpr RowId no_row = 0;
inline constexpr int serial_bits = 20;

constexpr RowId row_id(sql::Instant expires_at, std::uint32_t serial = 0) {
  constexpr sql::Instant latest = (sql::Instant{1} << (63 - serial_bits)) - 1;  // the year 2248
  return std::clamp<sql::Instant>(expires_at, 0, latest) << serial_bits |
         (serial & ((1U << serial_bits) - 1));
}

constexpr sql::Instant expiry_of(RowId id) {
  return id >> serial_bits;
}

}  // namespace onceguard::stores::sqlite
