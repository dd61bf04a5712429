#include <atomic>

#include "sql/databases.hpp"

namespace onceguard::sql {
namespace {

class UniqueKeyTest : public DatabaseTest {
 protected:
  InsertResult add(Connection& connection, int id, const Value& email, const Value& phone) const {
    return by_email.insert_or_get(
        connection, {{"id", id}, {"email", email}, {"phone", phone}, {"name", "Ada"}}, {"id"});
  }

  std::optional<ErrorKind> error_adding(int id, const Value& email, const Value& phone) {
    return error_of([&] { static_cast<void>(add(db, id, email, phone)); });
  }

  const UniqueKey by_email{"users", {"email"}};
};
ONCEGUARD_TEST_ON(UniqueKeyTest, all_databases());

TEST_P(UniqueKeyTest, ADuplicateGetsTheExistingRow) {
  const InsertResult first = add(db, 1, "a@x", "111");
  EXPECT_TRUE(first.inserted);
  EXPECT_EQ(first.row.integer(0), 1);
  // The second also breaks the primary key and the other unique key.
  for (const InsertResult& again : {add(db, 2, "a@x", "222"), add(db, 1, "a@x", "111")}) {
    EXPECT_FALSE(again.inserted);
    EXPECT_EQ(again.row.integer(0), 1);
  }
  EXPECT_EQ(number("SELECT count(*) FROM users"), 1);
}

TEST_P(UniqueKeyTest, AnotherConstraintIsAnErrorThatSparesTheTransaction) {
  transact(db, [&] {
    EXPECT_TRUE(add(db, 1, "a@x", "111").inserted);
    EXPECT_EQ(error_adding(2, "b@x", "111"), ErrorKind::unique_violation);
    EXPECT_EQ(error_adding(1, "b@x", "222"), ErrorKind::unique_violation);
    const Fields nameless{{"id", 2}, {"email", "b@x"}, {"name", nullptr}};
    EXPECT_EQ(error_of([&] { static_cast<void>(by_email.insert_or_get(db, nameless)); }),
              ErrorKind::constraint_violation);
    EXPECT_TRUE(add(db, 2, "b@x", "222").inserted);
  });
  EXPECT_EQ(number("SELECT count(*) FROM users"), 2);
}

TEST_P(UniqueKeyTest, RefusesAKeyThatWouldCatchNothing) {
  EXPECT_THROW(static_cast<void>(add(db, 1, nullptr, "111")), std::invalid_argument);
  const Fields row{{"id", 1}, {"email", "a@x"}, {"name", "Ada"}};
  EXPECT_THROW(static_cast<void>(UniqueKey("users", {"phone"}).insert_or_get(db, row)),
               std::invalid_argument);
  EXPECT_THROW(static_cast<void>(UniqueKey("users", {"name"}).insert_or_get(db, row)), Error);
  EXPECT_EQ(number("SELECT count(*) FROM users"), 0);
}

TEST_P(UniqueKeyTest, NamesAndValuesStayText) {
  const bool mysql = engine() == Engine::mysql;
  db.execute(mysql
                 ? "CREATE TABLE `a``\"?` (`order` INT, `b?'` VARCHAR(40), UNIQUE (`order`, `b?'`))"
                 : R"(CREATE TABLE "a`""?" ("order" INT, "b?'" TEXT, UNIQUE ("order", "b?'")))");
  const std::string schema = mysql ? db.execute("SELECT DATABASE()").rows.at(0).text(0)
                             : engine() == Engine::sqlite ? "main"
                                                          : "public";
  const UniqueKey key{schema + ".a`\"?", {"b?'", "order"}};
  const Fields row{{"order", 1}, {"b?'", "'); DELETE FROM users; --"}};
  EXPECT_TRUE(key.insert_or_get(db, row).inserted);
  EXPECT_FALSE(key.insert_or_get(db, row).inserted);
  EXPECT_EQ(key.insert_or_get(db, row, {"b?'"}).row.text(0), "'); DELETE FROM users; --");
  EXPECT_THROW(static_cast<void>(key.insert_or_get(db, row, {"misspelled"})), Error);
}

TEST_P(UniqueKeyTest, OneRacerInserts) {
  constexpr int rows = 60;
  std::atomic<int> inserted = 0;
  race(8, [&](Connection& connection, int) {
    for (int id = 0; id < rows; ++id) {
      const std::string name = std::to_string(id);
      const auto result = transact(
          connection, [&] { return add(connection, id, name, name); }, 100);
      EXPECT_EQ(result.row.integer(0), id);
      if (result.inserted) ++inserted;
    }
  });
  EXPECT_EQ(inserted, rows);
}

const StateMachine orders{{
    .table = "accounts",
    .initial = {"created"},
    .transitions = {{"pay", {"created"}, "paid"},
                    {"ship", {"paid"}, "shipped"},
                    {"cancel", {"created", "paid"}, "cancelled"}},
}};

class UpdateTest : public DatabaseTest {
 protected:
  void SetUp() override {
    DatabaseTest::SetUp();
    db.execute("INSERT INTO accounts (id) VALUES (1), (2)");
  }

  TransitionOutcome apply(std::string_view event, int id = 1) {
    return orders.apply(db, event, {{"id", id}}).outcome;
  }

  const VersionedTable accounts{"accounts"};
  const Fields first{{"id", 1}};
};
ONCEGUARD_TEST_ON(UpdateTest, all_databases());

TEST_P(UpdateTest, AVersionIsUpdatedOnce) {
  // The first update changes nothing but the version.
  EXPECT_EQ(accounts.update(db, first, 0, {{"balance", 0}}).outcome, UpdateOutcome::updated);
  EXPECT_EQ(accounts.update(db, first, 1, {{"balance", 5}}).version, 2);
  const UpdateResult again = accounts.update(db, first, 1, {{"balance", 9}});
  EXPECT_EQ(again.outcome, UpdateOutcome::stale);
  EXPECT_EQ(again.version, 2);
  EXPECT_EQ(accounts.update(db, {{"id", 3}}, 0, {}).outcome, UpdateOutcome::not_found);
  EXPECT_EQ(number("SELECT sum(balance) FROM accounts"), 5);
}

TEST_P(UpdateTest, RefusesMistakenCalls) {
  const auto update = [&](const Fields& key, const Fields& changes) {
    transact(db, [&] { static_cast<void>(accounts.update(db, key, 0, changes)); });
  };
  EXPECT_THROW(update({}, {}), std::invalid_argument);
  EXPECT_THROW(update(first, {{"Version", 0}}), std::invalid_argument);
  EXPECT_THROW(update({{"state", "created"}}, {}), std::logic_error);
  EXPECT_THROW(update({{"misspelled", 1}}, {}), Error);
  EXPECT_THROW(apply("refund"), std::invalid_argument);
  EXPECT_EQ(number("SELECT sum(version) FROM accounts"), 0);
}

TEST_P(UpdateTest, TransitionsAnswerAllFourWays) {
  EXPECT_EQ(apply("ship"), TransitionOutcome::illegal);
  EXPECT_EQ(orders.apply(db, "pay", first, {{"balance", 7}}).outcome, TransitionOutcome::applied);
  EXPECT_EQ(orders.apply(db, "pay", first, {{"balance", 8}}).outcome,
            TransitionOutcome::already_applied);
  EXPECT_EQ(apply("ship"), TransitionOutcome::applied);
  EXPECT_EQ(apply("pay"), TransitionOutcome::already_applied);
  const TransitionResult late = orders.apply(db, "cancel", first);
  EXPECT_EQ(late.outcome, TransitionOutcome::illegal);
  EXPECT_EQ(late.state, "shipped");
  EXPECT_EQ(apply("pay", 3), TransitionOutcome::not_found);
  EXPECT_EQ(number("SELECT sum(balance) FROM accounts"), 7);

  // A cancelled order may never have been paid.
  EXPECT_EQ(apply("cancel", 2), TransitionOutcome::applied);
  EXPECT_EQ(apply("pay", 2), TransitionOutcome::illegal);
  db.execute("UPDATE accounts SET state = NULL");
  EXPECT_EQ(apply("pay"), TransitionOutcome::illegal);
}

TEST_P(UpdateTest, StatesMayBeNumbers) {
  const StateMachine numbered{{.table = "accounts",
                               .column = "version",
                               .initial = {"0"},
                               .transitions = {{"lock", {"0"}, "1"}, {"unlock", {"1"}, "0"}}}};
  EXPECT_EQ(numbered.apply(db, "lock", first).outcome, TransitionOutcome::applied);
  EXPECT_EQ(numbered.apply(db, "lock", first).outcome, TransitionOutcome::already_applied);
  EXPECT_EQ(numbered.apply(db, "unlock", first).state, "0");
}

TEST_P(UpdateTest, ARowThatBecomesReadyMidwayIsNotCalledIllegal) {
  const auto other = connect();
  db.after_statement = [&](const std::string&) {
    other->execute("UPDATE accounts SET state = 'paid' WHERE state = 'created'");
  };
  EXPECT_EQ(apply("ship"), TransitionOutcome::applied);
}

TEST_P(UpdateTest, OneRacerWins) {
  std::atomic<int> updated = 0;
  std::atomic<int> applied = 0;
  db.execute("UPDATE accounts SET state = 'paid'");
  race(8, [&](Connection& connection, int me) {
    const auto update = [&] { return accounts.update(connection, first, 0, {{"balance", me}}); };
    if (transact(connection, update, 100).outcome == UpdateOutcome::updated) ++updated;
    const auto move = [&] { return orders.apply(connection, me % 2 ? "ship" : "cancel", first); };
    if (transact(connection, move, 100).outcome == TransitionOutcome::applied) ++applied;
  });
  EXPECT_EQ(updated, 1);
  EXPECT_EQ(applied, 1);
}

TEST_P(UpdateTest, AnOldSnapshotGivesNoOldAnswer) {
  const std::function<void(Connection&)> checks[] = {
      [&](Connection& late) { EXPECT_EQ(accounts.update(late, first, 0, {}).version, 1); },
      [&](Connection& late) { EXPECT_EQ(orders.apply(late, "pay", first).state, "shipped"); },
      [&](Connection& late) { EXPECT_EQ(orders.apply(late, "ship", first).state, "shipped"); },
      [&](Connection& late) {
        EXPECT_FALSE(UniqueKey("accounts", {"id"}).insert_or_get(late, {{"id", 3}}).inserted);
      }};
  for (const auto& check : checks) {
    db.execute("DELETE FROM accounts WHERE id = 3");
    db.execute("UPDATE accounts SET version = 0, state = 'created'");
    const auto late = connect();
    begin_with_snapshot(*late);
    db.execute("UPDATE accounts SET version = 1, state = 'shipped'");
    db.execute("INSERT INTO accounts (id) VALUES (3)");
    const auto failure = error_of([&] { check(*late); });
    EXPECT_EQ(failure.value_or(ErrorKind::retryable), ErrorKind::retryable);
    EXPECT_FALSE(failure && engine() == Engine::mysql);
  }
}

TEST(StateMachineDefinition, MistakesAreRefused) {
  const std::vector<Transition> mistakes[] = {
      {{"pay", {"craeted"}, "paid"}},
      {{"pay", {}, "paid"}},
      {{"touch", {"created"}, "created"}},
      {{"pay", {"created"}, "Created"}},
      {{"pay", {"created"}, "paid "}},
      {{"pay", {"created"}, "paid"}, {"pay", {"paid"}, "overpaid"}},
  };
  for (const std::vector<Transition>& transitions : mistakes) {
    EXPECT_THROW(StateMachine({.table = "t", .initial = {"created"}, .transitions = transitions}),
                 std::invalid_argument);
  }
}

}  // namespace
}  // namespace onceguard::sql
