#pragma once

#include <chrono>
#include <future>
#include <string>

#include "sql/databases.hpp"

namespace onceguard::sql {

// An attempt's work adds 10 to account 1.
class AttemptsTest : public DatabaseTest {
 protected:
  void SetUp() override {
    DatabaseTest::SetUp();
    db.execute("INSERT INTO accounts (id) VALUES (1)");
  }

  static void deposit(Connection& connection) {
    connection.execute("UPDATE accounts SET balance = balance + 10");
  }

  // MySQL rolls back a lost connection row by row, and READ UNCOMMITTED can see that halfway.
  // A locking read waits for the end.
  std::int64_t balance() {
    const std::string query = "SELECT balance FROM accounts";
    return number(engine() == Engine::mysql ? query + " FOR UPDATE" : query);
  }

  // Asks on another connection, and returns once the question waits for a lock or has ended.
  std::future<std::string> ask_meanwhile(std::function<std::string(Connection&)> ask) {
    using namespace std::chrono_literals;
    auto reply = std::async(std::launch::async,
                            [asker = connect(), ask = std::move(ask)] { return ask(*asker); });
    const auto watcher = connect();
    const std::string count_waiting =
        engine() == Engine::postgres ? "SELECT 'waits', count(*) FROM pg_locks WHERE NOT granted"
                                     : "SHOW GLOBAL STATUS LIKE 'innodb_row_lock_current_waits'";
    // SQLite does not show who waits.
    while (reply.wait_for(50ms) == std::future_status::timeout && engine() != Engine::sqlite) {
      if (watcher->execute(count_waiting).rows.at(0).integer(1) > 0) break;
    }
    return reply;
  }

  const AttemptTable attempts;
  const std::string none = R"({"effect":"none"})";
  const std::string done = R"({"effect":"done","answer":"receipt"})";
  const std::string receipt = R"("receipt")";
};

}  // namespace onceguard::sql
