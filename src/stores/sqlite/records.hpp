#pragma once

#include <cstdint>
#include <string_view>

#include "core/store.hpp"
#include "stores/sql/stored.hpp"
#include "stores/sqlite/database.hpp"
#include "stores/sqlite/key_index.hpp"

namespace onceguard::stores::sqlite {

// The `records` table, reached by key. Use it inside a transaction, with the index caught up.
class Records {
 public:
  // Where a key's record is, or would go.
  struct Slot {
    KeyHash hash = 0;
    RowId id = no_row;
    // Another live key has this hash, so this key cannot be written.
    bool collides = false;
  };

  Records(Database& database, KeyIndex& index);

  // Fills in `stored`, which is left empty for an absent key.
  Slot load(std::string_view key, sql::Instant now, sql::Stored& stored);
  void save(const Slot& slot, std::string_view key, const sql::Stored& stored);

  core::ScanPage scan(const core::ScanRequest& request, sql::Instant now);

  // Removes a few expired records, and returns how many.
  int remove_expired(sql::Instant now);

 private:
  std::string head_of(RowId id);

  Database& database_;
  KeyIndex& index_;
  std::uint32_t serial_;
  Statement read_{database_, "SELECT key, value FROM records WHERE id = ?"};
  Statement read_key_{database_, "SELECT key FROM records WHERE id = ?"};
  Statement insert_{database_, "INSERT OR IGNORE INTO records VALUES (?, ?, ?)"};
  Statement erase_{database_, "DELETE FROM records WHERE id = ?"};
  Statement erase_expired_{database_,
                           "DELETE FROM records WHERE id <= (SELECT max(id) FROM "
                           "(SELECT id FROM records WHERE id < ? ORDER BY id LIMIT 64))"};
};

}  // namespace onceguard::stores::sqlite
