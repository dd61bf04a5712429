#include <atomic>
#include <chrono>
#include <thread>

#include "base/crypto.hpp"
#include "sql/databases.hpp"

namespace onceguard::sql {
namespace {

using namespace std::chrono_literals;

class DedupTest : public DatabaseTest {
 protected:
  void SetUp() override {
    DatabaseTest::SetUp();
    deposits.create(db);
    db.execute("INSERT INTO accounts (id) VALUES (1)");
  }

  // Adds 10 to the account, and returns the new balance.
  static DedupTable::Work deposit_on(Connection& connection) {
    return [&connection] {
      connection.execute("UPDATE accounts SET balance = balance + 10");
      return connection.execute("SELECT balance FROM accounts").rows.at(0).text(0);
    };
  }

  DedupResult deposit(const DedupTable& table, std::string_view key, std::string_view print = {}) {
    return transact(db, [&] { return table.run(db, key, print, deposit_on(db)); });
  }

  std::int64_t balance() { return number("SELECT balance FROM accounts"); }

  const DedupTable deposits{"deposits"};
};
ONCEGUARD_TEST_ON(DedupTest, all_databases());

TEST_P(DedupTest, ADuplicateGetsTheFirstResult) {
  EXPECT_EQ(deposit(deposits, "a").outcome, DedupOutcome::executed);
  EXPECT_EQ(deposit(deposits, "b").result, "20");
  const DedupResult again = deposit(deposits, "a");
  EXPECT_EQ(again.outcome, DedupOutcome::replayed);
  EXPECT_EQ(again.result, "10");
  EXPECT_EQ(balance(), 20);
}

TEST_P(DedupTest, AnotherFingerprintGetsNoResult) {
  EXPECT_EQ(deposit(deposits, "a", "10 EUR").result, "10");
  const DedupResult other = deposit(deposits, "a", "99 EUR");
  EXPECT_EQ(other.outcome, DedupOutcome::key_reused);
  EXPECT_EQ(other.result, "");
  EXPECT_EQ(deposit(deposits, "a", "10 EUR").outcome, DedupOutcome::replayed);
  EXPECT_EQ(balance(), 10);
}

TEST_P(DedupTest, KeysAreExactBytesWithinTheirGroup) {
  const std::string long_key(5000, 'k');
  for (const std::string& key : std::vector<std::string>{
           "key", "KEY", "key ", std::string{"key\0", 4}, "\xff", long_key, long_key + "k"}) {
    EXPECT_EQ(deposit(deposits, key).outcome, DedupOutcome::executed);
  }
  EXPECT_EQ(deposit(DedupTable{"refunds"}, "key").outcome, DedupOutcome::executed);
  EXPECT_EQ(deposit(DedupTable{"depositsk"}, "ey").outcome, DedupOutcome::executed);
  EXPECT_THROW(static_cast<void>(deposit(deposits, "")), std::invalid_argument);
}

TEST_P(DedupTest, ResultsAreExactBytes) {
  std::string large;
  for (int at = 0; at < 300'000; ++at) large.push_back(static_cast<char>(at));
  for (const std::string& result : {std::string{}, large}) {
    const auto run = [&] {
      return deposits.run(db, std::to_string(result.size()), [&] { return result; });
    };
    EXPECT_EQ(transact(db, run).outcome, DedupOutcome::executed);
    const DedupResult again = transact(db, run);
    EXPECT_EQ(again.outcome, DedupOutcome::replayed);
    EXPECT_TRUE(again.result == result);
  }
}

TEST_P(DedupTest, RefusesToRunOutsideATransaction) {
  EXPECT_THROW(static_cast<void>(deposits.run(db, "a", deposit_on(db))), std::logic_error);
  EXPECT_EQ(balance(), 0);
  const Transaction transaction{db};
  EXPECT_THROW(deposits.create(db), std::logic_error);
}

TEST_P(DedupTest, RollsBackWithTheUsersOwnTransaction) {
  db.execute(engine() == Engine::mysql ? "SET autocommit = 0" : "BEGIN");
  EXPECT_EQ(deposits.run(db, "a", deposit_on(db)).outcome, DedupOutcome::executed);
  EXPECT_EQ(deposits.run(db, "a", deposit_on(db)).outcome, DedupOutcome::replayed);
  db.execute("ROLLBACK");
  EXPECT_EQ(deposit(deposits, "a").outcome, DedupOutcome::executed);
  EXPECT_EQ(balance(), 10);
}

TEST_P(DedupTest, FailedWorkIsUndoneEvenIfTheCallerCommits) {
  const auto failing = [&] {
    static_cast<void>(deposits.run(db, "inner", deposit_on(db)));
    db.execute("UPDATE accounts SET balance = -1");
    return "unreached";
  };
  transact(db, [&] {
    EXPECT_EQ(deposits.run(db, "earlier", deposit_on(db)).result, "10");
    EXPECT_THROW(static_cast<void>(deposits.run(db, "outer", failing)), Error);
  });
  EXPECT_EQ(balance(), 10);
  EXPECT_EQ(deposit(deposits, "earlier").outcome, DedupOutcome::replayed);
  EXPECT_EQ(deposit(deposits, "inner").outcome, DedupOutcome::executed);
  EXPECT_EQ(deposit(deposits, "outer").outcome, DedupOutcome::executed);
}

TEST_P(DedupTest, WorkThatCommittedMidwayIsNotRunAgain) {
  const auto commits_then_fails = [&]() -> std::string {
    deposit_on(db)();
    db.execute("COMMIT");
    throw std::range_error("after the commit");
  };
  EXPECT_THROW(transact(db, [&] { static_cast<void>(deposits.run(db, "a", commits_then_fails)); }),
               std::range_error);
  EXPECT_EQ(deposit(deposits, "a").outcome, DedupOutcome::unknown);
  EXPECT_EQ(balance(), 10);
}

TEST_P(DedupTest, WorkThatRolledBackIsNotReportedDone) {
  const auto rolls_back = [&] {
    db.execute("ROLLBACK");
    return "done";
  };
  const Transaction transaction{db};
  EXPECT_THROW(static_cast<void>(deposits.run(db, "a", rolls_back)), Error);
}

TEST_P(DedupTest, RacingDuplicatesRunOnceThoughSomeRollBack) {
  constexpr int keys = 15;
  std::atomic<int> executed = 0;
  race(8, [&](Connection& connection, int me) {
    for (int key = 0; key < keys; ++key) {
      const auto run = [&] {
        DedupResult result = deposits.run(connection, std::to_string(key), deposit_on(connection));
        if (me % 2 == 1) throw std::range_error("this caller always rolls back");
        return result;
      };
      try {
        const DedupResult result = transact(connection, run, 100);
        EXPECT_EQ(result.result, std::to_string(10 * (key + 1)));
        if (result.outcome == DedupOutcome::executed) ++executed;
      } catch (const std::range_error&) {
        EXPECT_EQ(connection.transaction_state(), TransactionState::none);
      }
    }
  });
  EXPECT_EQ(executed, keys);
  EXPECT_EQ(balance(), 10 * keys);
}

TEST_P(DedupTest, AnOldSnapshotDoesNotHideTheFirstRun) {
  const auto late = connect();
  begin_with_snapshot(*late);
  EXPECT_EQ(deposit(deposits, "a").result, "10");
  const auto failure = error_of([&] {
    EXPECT_EQ(deposits.run(*late, "a", deposit_on(*late)).outcome, DedupOutcome::replayed);
  });
  EXPECT_EQ(failure.value_or(ErrorKind::retryable), ErrorKind::retryable);
  EXPECT_FALSE(failure && engine() == Engine::mysql);
}

TEST_P(DedupTest, AKeyIsForgottenAfterItsWindow) {
  const DedupTable brief{"brief", {.window = 1ms}};
  for (const char* key : {"a", "b", "c", "d"}) static_cast<void>(deposit(brief, key, "old"));
  static_cast<void>(deposit(deposits, "kept"));
  std::this_thread::sleep_for(20ms);

  // A row keeps the window that it was written with.
  const DedupTable lengthened{"brief"};
  EXPECT_EQ(deposit(lengthened, "a", "new").result, "60");
  EXPECT_EQ(brief.remove_expired(db, 2), 2U);
  EXPECT_EQ(brief.remove_expired(db), 1U);
  EXPECT_EQ(brief.remove_expired(db), 0U);
  EXPECT_EQ(deposit(brief, "a", "new").result, "60");
  EXPECT_EQ(deposit(deposits, "kept").result, "50");
  EXPECT_THROW((DedupTable{"never", {.window = 0s}}), std::invalid_argument);
}

TEST_P(DedupTest, ManyProcessesMayCreateTheTableAtOnce) {
  const DedupTable odd{"odd", {.table = "odd `\"?' name"}};
  race(6, [&](Connection& connection, int) { odd.create(connection); });
  EXPECT_EQ(deposit(odd, "a").outcome, DedupOutcome::executed);
  EXPECT_EQ(deposit(odd, "a").outcome, DedupOutcome::replayed);
}

// Format 1. Tables that users have filled must keep working, so none of these values may change.
constexpr std::string_view golden_id = "2358aaef507b8576abe3f16e98b11bbc";
constexpr std::string_view golden_fingerprint = "2c23e4533b0afc88aebf9c9d6e20efb6";

std::string_view golden_schema(Engine engine) {
  if (engine == Engine::sqlite) {
    return "CREATE TABLE IF NOT EXISTS `onceguard_dedup` (id BLOB NOT NULL PRIMARY KEY, format "
           "INTEGER NOT NULL, owner BLOB NOT NULL, fingerprint BLOB NOT NULL, result BLOB, "
           "expires_at INTEGER NOT NULL, UNIQUE (expires_at, owner))";
  }
  if (engine == Engine::postgres) {
    return "CREATE TABLE IF NOT EXISTS \"onceguard_dedup\" (id bytea NOT NULL PRIMARY KEY, format "
           "smallint NOT NULL, owner bytea NOT NULL, fingerprint bytea NOT NULL, result bytea, "
           "expires_at bigint NOT NULL, UNIQUE (expires_at, owner))";
  }
  return "CREATE TABLE IF NOT EXISTS `onceguard_dedup` (id BINARY(16) NOT NULL PRIMARY KEY, format "
         "SMALLINT NOT NULL, owner BINARY(16) NOT NULL, fingerprint BINARY(16) NOT NULL, result "
         "LONGBLOB, expires_at BIGINT NOT NULL, KEY (expires_at)) ENGINE=InnoDB";
}

TEST_P(DedupTest, WritesFormatOne) {
  EXPECT_EQ(deposits.schema(db), golden_schema(engine()));
  if (engine() == Engine::mysql) db.execute("SET time_zone = '+08:00'");
  if (engine() == Engine::postgres) db.execute("SET TIME ZONE 8");
  static_cast<void>(deposit(deposits, "key-1", "10 EUR"));
  const Result stored =
      db.execute("SELECT id, format, fingerprint, result, expires_at FROM onceguard_dedup");
  const Row& row = stored.rows.at(0);
  EXPECT_EQ(to_hex(row.text(0)), golden_id);
  EXPECT_EQ(row.integer(1), 1);
  EXPECT_EQ(to_hex(row.text(2)), golden_fingerprint);
  EXPECT_EQ(row.text(3), "10");
  const auto expected = std::chrono::system_clock::now().time_since_epoch() + 30 * 24h;
  EXPECT_LT(std::chrono::abs(std::chrono::milliseconds{row.integer(4)} - expected), 10min);
}

TEST_P(DedupTest, ReadsFormatOneAndRefusesANewerOne) {
  const auto bytes = [](std::string_view hex) { return Bytes{from_hex(hex).value_or("")}; };
  db.execute(
      "INSERT INTO onceguard_dedup VALUES (?, 1, ?, ?, ?, 7258118400000)",
      {bytes(golden_id), Bytes{"0123456789abcdef"}, bytes(golden_fingerprint), Bytes{"old"}});
  EXPECT_EQ(deposit(deposits, "key-1", "10 EUR").result, "old");
  db.execute("UPDATE onceguard_dedup SET format = 2");
  EXPECT_THROW(static_cast<void>(deposit(deposits, "key-1", "10 EUR")), Error);
  EXPECT_EQ(balance(), 0);
}

}  // namespace
}  // namespace onceguard::sql
