#include <gtest/gtest.h>

#include <onceguard/sql.hpp>
#include <onceguard/sql/sqlite.hpp>
#include <onceguard/sql/transactional_guard.hpp>

namespace onceguard::sql {
namespace {

class SqlSteps : public testing::Test {
 protected:
  SqlSteps() {
    db.execute("CREATE TABLE reservations (order_no)");
    attempts.create(db);
  }

  static sqlite3* open_database() {
    sqlite3* opened = nullptr;
    sqlite3_open(":memory:", &opened);
    return opened;
  }

  void reserve() { db.execute("INSERT INTO reservations VALUES ('A-1')"); }
  std::size_t reservations() { return db.execute("SELECT * FROM reservations").rows.size(); }

  // The step ends only when the caller's transaction has.
  Outcome<void> reserve_in_own_transaction(bool commits, const StepOptions& options) {
    return checkout.run_steps("A-1", [&](Steps& steps) {
      Claim step = steps.claim("reserve", options);
      if (step.status() == Status::replayed) return;
      if (!step) throw StepRefused{"reserve", step.status(), step.id()};
      Transaction transaction{db};
      reserve();
      attempts.record(db, step.attempt_id());
      if (!commits) throw std::runtime_error("rolled back");
      transaction.commit();
      step.complete();
    });
  }

  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle{open_database(), sqlite3_close};
  SqliteConnection db{handle.get()};
  const AttemptTable attempts;
  const Guard checkout{open_store("memory"), "checkout"};
};

TEST_F(SqlSteps, ARollbackOfTheCallersTransactionHoldsTheStep) {
  EXPECT_THROW(static_cast<void>(reserve_in_own_transaction(false, {})), std::runtime_error);
  EXPECT_EQ(reserve_in_own_transaction(true, {}).status, Status::outcome_unknown);
  EXPECT_EQ(reservations(), 0U);
}

TEST_F(SqlSteps, AnAttemptTableSettlesAStepThatWasRolledBack) {
  const auto ask = [&](const Question& question) {
    return attempts.settle(db, question.attempt_id).done ? Finding::done() : Finding::none();
  };
  const StepOptions asking{.ask = ask, .asks_attempt_table = true};
  EXPECT_THROW(static_cast<void>(reserve_in_own_transaction(false, asking)), std::runtime_error);
  EXPECT_EQ(reserve_in_own_transaction(true, asking).status, Status::executed);
  EXPECT_EQ(reservations(), 1U);
}

TEST_F(SqlSteps, ATableIsNotAskedAboutAnAttemptThatRanUnderACallback) {
  const auto before_the_deploy = [&](Steps& steps) {
    const auto reserve_and_fail = [&] {
      reserve();
      throw std::runtime_error("fails after its effect");
    };
    steps.run("reserve", reserve_and_fail,
              {.ask = [](const Question&) { return Finding::unknown(); }});
  };
  const auto after_the_deploy = [&](Steps& steps) {
    sql::run_step(steps, "reserve", attempts, db, [&] { reserve(); });
  };
  EXPECT_THROW(static_cast<void>(checkout.run_steps("A-1", before_the_deploy)), std::runtime_error);
  EXPECT_EQ(checkout.run_steps("A-1", after_the_deploy).status, Status::outcome_unknown);
  EXPECT_EQ(reservations(), 1U);
}

TEST_F(SqlSteps, AStepThatIsOneTransactionCommitsOnce) {
  int tries = 0;
  const auto work = [&](Steps& steps) {
    const int reservation = sql::run_step(steps, "reserve", attempts, db, [&] {
      reserve();
      if (++tries == 1) throw std::runtime_error("rolled back");
      return 17;
    });
    if (++tries == 3) throw std::runtime_error("fails after the step");
    return reservation;
  };
  EXPECT_THROW(static_cast<void>(checkout.run_steps("A-1", work)), std::runtime_error);
  EXPECT_THROW(static_cast<void>(checkout.run_steps("A-1", work)), std::runtime_error);
  EXPECT_EQ(checkout.run_steps("A-1", work).value(), 17);
  EXPECT_EQ(reservations(), 1U);
}

}  // namespace
}  // namespace onceguard::sql
