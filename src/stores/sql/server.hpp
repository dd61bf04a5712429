#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "stores/backend.hpp"
#include "stores/sql/server_settings.hpp"
#include "stores/sql/session.hpp"

// A store on a database server. PostgreSQL and MySQL each supply a ServerConnection and a Dialect;
// what is sent when, and what a failure means, is decided once, here.
namespace onceguard::stores::sql {

// The table's comment. docs/reference/sql-stores.md gives the schema.
inline constexpr std::string_view schema_mark = "onceguard schema 1";
inline constexpr std::size_t longest_key = 512;

// Bytes as they are, numbers as decimal text.
using Row = std::vector<std::string>;

class QueryFailure : public Failure {
 public:
  QueryFailure(Kind kind, const std::string& cause, bool first_statement_failed = false)
      : Failure(kind, cause), first_statement_failed_(first_statement_failed) {}

  // It is known that none of the later statements ran.
  bool first_statement_failed() const { return first_statement_failed_; }

 private:
  bool first_statement_failed_;
};

class ServerConnection {
 public:
  virtual ~ServerConnection() = default;

  // Runs statements that are separated by ';' in one round trip, up to the first that fails, and
  // returns the rows of them all. Blocks for about the time-out at most. Throws QueryFailure.
  std::vector<Row> query(const std::string& statements) { return run(tag_ + statements); }
  // Each query starts with this comment, by which it can be found among those that the server runs.
  void set_tag(std::string tag) { tag_ = std::move(tag); }

  // How many rows the last query inserted or changed, by the server's count.
  virtual std::size_t rows_written() const = 0;

  // The last call after a failure. Blocks until the server has closed the connection, for about the
  // time-out at most.
  virtual void hang_up() {}

 private:
  virtual std::vector<Row> run(const std::string& statements) = 0;

  std::string tag_;
};

// The table has the columns record_key, value and expires_at.
struct Dialect {
  // Connects only to a server that takes writes. Throws Failure.
  std::function<std::unique_ptr<ServerConnection>(const net::Endpoint&)> connect;

  std::string table;
  // Gives the table's comment, or no row if there is no such table.
  std::string read_schema_mark;
  std::string create_table;
  // Gives a row if the server may lose what it has committed.
  std::string find_lax_setting;
  // Followed by a LIKE pattern, gives a row for each other connection that runs such a statement,
  // and cancels that where it helps.
  std::string find_running;

  // Begins a READ COMMITTED transaction.
  std::string begin;
  std::string commit = "COMMIT";
  // Goes before a read outside a transaction, so that the server gives up on it in time.
  std::string before_read;
  // The server's Unix time in milliseconds.
  std::string now;
  // What goes around hex digits to make them bytes.
  std::string before_hex;
  std::string after_hex;
  // What goes around rows whose third column is a lifetime, and before each such lifetime, so that
  // an INSERT adds the server's time to it. An empty value's row expires at 0.
  std::string before_offers;
  std::string after_offers;
  std::string before_lifetime;
  // A proxy may make the server count the rows that it only locked as written.
  bool may_count_locked_rows = false;
  // Clauses that end an INSERT. One only locks the rows that exist, and the other replaces them.
  std::string or_lock;
  std::string or_replace;
  // What goes around a condition to delete its rows, without waiting for locks out of key order.
  std::string before_delete;
  std::string after_delete;
};

std::unique_ptr<Backend> open_on_server(std::string_view shown_url, const ServerSettings& settings,
                                        const Dialect& dialect);

}  // namespace onceguard::stores::sql
