#pragma once

#include <cstdint>
#include <string>

#include "core/store.hpp"

namespace onceguard::stores::sql {

// Unix time in milliseconds, on the store's clock.
using Instant = std::int64_t;

// What a key holds. It is absent if the value is empty or its time has come.
struct Stored {
  std::string value;
  Instant expires_at = 0;

  bool is_live(Instant now) const { return !value.empty() && expires_at > now; }
};

// Runs the command against what its key holds, and fills in the reply. True if `stored` changed.
bool apply(const core::Command& command, Instant now, Stored& stored, core::Reply& reply);

}  // namespace onceguard::stores::sql
