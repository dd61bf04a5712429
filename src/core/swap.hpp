#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/assert.hpp"
#include "core/result.hpp"
#include "core/store.hpp"
#include "core/transitions.hpp"

namespace onceguard::core {

// The command that makes a transition's write, provided that the key still holds `seen`.
inline Command swap_command(const std::string& id, std::string seen, Write&& write,
                            const std::optional<StoredResult>& result = std::nullopt) {
  ONCEGUARD_ASSERT(!result || (write.record && write.record->state == State::done));
  const auto encoded = [&](Record& record) {
    record.result_is_encrypted = result && result->is_encrypted;
    return result && !record.erased ? encode(record, result->bytes) : encode(record);
  };
  const bool expects_nothing = seen.empty();
  return {.kind = Command::Kind::swap,
          .key = id,
          .expected = std::move(seen),
          .or_absent = expects_nothing,
          .value = write.record ? encoded(*write.record) : std::string{},
          .ttl = write.ttl};
}

}  // namespace onceguard::core
