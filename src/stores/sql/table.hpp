#pragma once

#include <span>

#include "stores/sql/server.hpp"

namespace onceguard::stores::sql {

// The store's table over one connection. Calls throw Failure, and may then leave a transaction
// open.
class Table {
 public:
  Table(ServerConnection& connection, const Dialect& dialect)
      : connection_(connection), dialect_(dialect) {}

  // Makes the table if it is missing, and refuses one that is foreign or of another version.
  void ensure_schema(const Task& before_making);

  void run(std::span<Step> steps, const Task& before_commit);
  core::ScanPage scan(const core::ScanRequest& request);
  // Removes some expired rows. True if there may be more.
  bool remove_expired();

 private:
  struct Slot;
  struct Snapshot;

  Snapshot lock_and_read(std::span<const Step> steps, bool with_offers);
  bool find_taken_offers(Snapshot& snapshot) const;
  void commit(const std::string& changed_rows);
  void append_bytes(std::string& statement, std::string_view bytes) const;
  void append_to_list(std::string& list, std::string_view bytes) const;
  void append_row(std::string& rows, std::string_view key, std::string_view value,
                  std::string_view expiry) const;

  ServerConnection& connection_;
  const Dialect& dialect_;
};

}  // namespace onceguard::stores::sql
