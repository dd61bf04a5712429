#pragma once

#include <string>

#include "base/time.hpp"
#include "stores/sqlite/database.hpp"

namespace onceguard::stores::sqlite {

// Begins and commits write transactions, fairly among processes, and keeps the WAL short.
//
// SQLite's own lock has no queue: a busy writer takes it again before a waiting one looks. So a
// writer first locks the empty file "<database>-turn", and holds that until it has the database.
// The turn only orders writers; nothing is lost if one goes without it.
class WriteLock {
 public:
  WriteLock(Database& database, const std::string& path);
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock();

  void begin();
  void commit();

 private:
  void wait_for_turn() const;
  void checkpoint();

  Database& database_;
  Statement begin_{database_, "BEGIN IMMEDIATE"};
  Statement commit_{database_, "COMMIT"};
  int turn_file_;
  int wal_pages_ = 0;
};

}  // namespace onceguard::stores::sqlite
