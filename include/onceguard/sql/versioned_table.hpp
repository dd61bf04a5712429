#pragma once

#include <cstdint>
#include <string>

#include "onceguard/sql/connection.hpp"

namespace onceguard::sql {

enum class UpdateOutcome {
  updated,
  // The row has another version: this update was made before, or someone else's was.
  stale,
  not_found,
};

struct [[nodiscard]] UpdateResult {
  UpdateOutcome outcome;
  // The row's version after the call, or 0 if there is no row.
  std::int64_t version;
};

// One of your tables whose rows count their updates in an integer column that is never NULL.
// Immutable, so threads may share it.
class VersionedTable {
 public:
  // The table is "name" or "schema.name".
  explicit VersionedTable(std::string table, std::string version_column = "version");

  // Makes the changes and adds one to the version, in one UPDATE, if the row still has the expected
  // version. Works in or outside a transaction. `key` must pick at most one row.
  UpdateResult update(Connection& connection, const Fields& key, std::int64_t expected_version,
                      const Fields& changes) const;

 private:
  std::string table_;
  std::string version_column_;
};

}  // namespace onceguard::sql
