#pragma once

#include <string>
#include <vector>

#include "onceguard/sql/connection.hpp"

namespace onceguard::sql {

struct [[nodiscard]] InsertResult {
  // False if a row with this key was there already.
  bool inserted;
  // The columns that were asked for, of the new row or the existing one.
  Row row;
};

// A primary key or unique index of one of your tables, named by its columns. The columns' collation
// decides which values are equal. Immutable, so threads may share it.
class UniqueKey {
 public:
  // The table is "name" or "schema.name".
  UniqueKey(std::string table, std::vector<std::string> columns);

  // Inserts the row, or finds the one that has its key, in or outside a transaction. `row` must
  // give each of the key's columns a value other than NULL (else std::invalid_argument).
  //
  // Breaking any other constraint is an Error, after which an open transaction is still usable. So
  // is a table that lacks this unique key.
  InsertResult insert_or_get(Connection& connection, const Fields& row,
                             const std::vector<std::string>& returning = {}) const;

 private:
  Fields key_of(const Fields& row) const;
  void require_index(Connection& connection) const;
  bool insert(Connection& connection, const Fields& row) const;

  std::string table_;
  std::vector<std::string> columns_;
};

}  // namespace onceguard::sql
