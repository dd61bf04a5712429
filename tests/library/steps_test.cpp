#include <gtest/gtest.h>

#include <future>
#include <latch>
#include <map>
#include <stdexcept>

#include <onceguard/onceguard.hpp>

#include "library/fault_store.hpp"

namespace onceguard {
namespace {

class StepsTest : public testing::Test {
 protected:
  // Runs these steps in order. The one named `failing` has its effect, and then times out.
  Outcome<int> check_out(const std::vector<std::string>& names, const std::string& failing = "",
                         const StepOptions& options = {}) {
    return guard.run_steps(order, [&](Steps& steps) {
      int sum = 0;
      for (const std::string& name : names) {
        const auto work = [&](Attempt& attempt) {
          ++runs[name];
          keys[name].insert(attempt.step_key());
          if (name == failing) throw std::runtime_error("timed out");
          return 1;
        };
        sum += steps.run(name, work, options);
      }
      return sum;
    });
  }

  void time_out_in(const std::string& failing, const StepOptions& options = {}) {
    EXPECT_THROW(static_cast<void>(check_out(three, failing, options)), std::runtime_error);
  }

  Status status_without_steps() {
    return guard.run(order, [] { return 0; }).status;
  }

  using Runs = std::map<std::string, int>;

  const std::vector<std::string> three{"reserve", "charge", "notify"};
  test::RemoteStore remote;
  Store store = remote.open();
  Guard guard{store, "checkout"};
  Key order = Key{"A-1"}.with_label("order", "A-1");
  Runs runs;
  std::map<std::string, std::set<std::string>> keys;
};

TEST_F(StepsTest, AStepInDoubtStopsEveryLaterRun) {
  time_out_in("charge");
  for (int again = 0; again < 2; ++again) {
    const auto outcome = check_out(three);
    EXPECT_EQ(outcome.status, Status::outcome_unknown);
    EXPECT_EQ(outcome.error, "step charge: outcome_unknown");
  }
  EXPECT_EQ(runs, (Runs{{"reserve", 1}, {"charge", 1}}));
}

TEST_F(StepsTest, ARetriedStepHasTheSameKeyAndTheCallEndsOnce) {
  time_out_in("charge");
  EXPECT_EQ(check_out(three, "", {.on_unknown = OnUnknown::retry}).value(), 3);
  EXPECT_EQ(check_out(three).status, Status::replayed);
  EXPECT_EQ(runs, (Runs{{"reserve", 1}, {"charge", 2}, {"notify", 1}}));
  EXPECT_EQ(keys["charge"].size(), 1U);
  EXPECT_NE(keys["charge"], keys["reserve"]);
}

TEST_F(StepsTest, ACallbackIsAskedWithTheStepsKeyAndLabels) {
  Question asked;
  const StepOptions asking{.ask = [&](const Question& question) {
    asked = question;
    return Finding::done(40);
  }};
  time_out_in("charge", asking);
  EXPECT_EQ(check_out(three, "", asking).value(), 42);
  EXPECT_EQ(runs["charge"], 1);
  EXPECT_EQ(keys["charge"], std::set{asked.step_key});
  EXPECT_EQ(asked.labels, (decltype(asked.labels){{"order", "A-1"}, {"step", "charge"}}));
}

TEST_F(StepsTest, AStepThatIsDoneWithoutAResultDoesNotLookLikeADoneCall) {
  const StepOptions asking{.ask = [](const Question&) { return Finding::done(); }};
  time_out_in("charge", asking);
  const auto outcome = check_out(three, "", asking);
  EXPECT_EQ(outcome.status, Status::outcome_unknown);
  EXPECT_EQ(outcome.error, "step charge: result_not_kept");
  EXPECT_EQ(runs, (Runs{{"reserve", 1}, {"charge", 1}}));
}

TEST_F(StepsTest, ADeployMayAddAndReorderSteps) {
  time_out_in("notify");
  const std::vector<std::string> deployed{"screen", "charge", "reserve"};
  EXPECT_EQ(check_out(deployed).status, Status::executed);
  EXPECT_EQ(check_out({"another"}).status, Status::replayed);
  EXPECT_EQ(runs, (Runs{{"screen", 1}, {"reserve", 1}, {"charge", 1}, {"notify", 1}}));
}

TEST_F(StepsTest, AKeyThatWasHeldBeforeTheCallHadStepsStaysHeld) {
  EXPECT_EQ(guard.claim(order).hold(), Recorded::yes);
  EXPECT_EQ(check_out(three).status, Status::outcome_unknown);
  EXPECT_TRUE(runs.empty());
}

TEST_F(StepsTest, AfterARenameFinishedStepsReplayAndNoStepIsRetriedUnderANewKey) {
  const StepOptions retrying{.on_unknown = OnUnknown::retry};
  time_out_in("charge", retrying);
  guard = Guard{store, "purchase", {.former_groups = {"checkout"}}};
  EXPECT_EQ(check_out(three, "", retrying).error, "step charge: outcome_unknown");
  EXPECT_EQ(runs, (Runs{{"reserve", 1}, {"charge", 1}}));
}

TEST_F(StepsTest, StepsCountEvenIfTheirCallsRecordIsGone) {
  order = order.with_content(100);
  remote.erase(check_out(three).id);
  EXPECT_EQ(check_out(three).status, Status::executed);
  remote.erase(check_out(three).id);
  order = order.with_content(200);
  EXPECT_EQ(check_out(three).status, Status::key_reused);
  EXPECT_EQ(runs, (Runs{{"reserve", 1}, {"charge", 1}, {"notify", 1}}));
}

TEST_F(StepsTest, ANameUsedTwiceIsAnErrorUnlessItsFirstUseThrew) {
  EXPECT_THROW(static_cast<void>(check_out({"charge", "charge"})), std::logic_error);
  EXPECT_EQ(runs["charge"], 1);

  const auto outcome = guard.run_steps("B-2", [](Steps& steps) {
    EXPECT_THROW(steps.run("charge", [] { throw NoEffect{}; }), NoEffect);
    return steps.run("charge", [] { return 7; });
  });
  EXPECT_EQ(outcome.value(), 7);
}

TEST_F(StepsTest, StepsRunInParallelAndResumeOneByOne) {
  std::atomic<int> mails = 0;
  std::atomic<int> charges = 0;
  std::latch both{2};
  const auto work = [&](Steps& steps) {
    const auto mail = [&] {
      both.arrive_and_wait();
      return ++mails;
    };
    auto mailed = std::async(std::launch::async, [&] { return steps.run("mail", mail); });
    const int charged = steps.run("charge", [&] {
      if (++charges > 1) return 10;
      both.arrive_and_wait();
      throw NoEffect{};
    });
    return charged + mailed.get();
  };
  EXPECT_THROW(static_cast<void>(guard.run_steps(order, work)), NoEffect);
  EXPECT_EQ(guard.run_steps(order, work).value(), 11);
  EXPECT_EQ(mails, 1);
}

TEST_F(StepsTest, NoEffectFreesTheCallOnlyIfNoStepHadOne) {
  const auto decline = [](Steps& steps) { steps.run("charge", [] { throw NoEffect{}; }); };
  EXPECT_THROW(static_cast<void>(guard.run_steps(order, decline)), NoEffect);
  EXPECT_EQ(status_without_steps(), Status::executed);

  order = "B-2";
  const auto reserve_and_decline = [&](Steps& steps) {
    steps.run("reserve", [] {});
    decline(steps);
  };
  EXPECT_THROW(static_cast<void>(guard.run_steps(order, reserve_and_decline)), NoEffect);
  EXPECT_THROW(static_cast<void>(guard.run_steps(order, decline)), NoEffect);
  EXPECT_EQ(status_without_steps(), Status::outcome_unknown);
}

TEST_F(StepsTest, OptionsThatCouldRepeatAStepAreRefused) {
  for (const GuardOptions& options : {GuardOptions{.on_unknown = OnUnknown::retry},
                                      GuardOptions{.on_store_down = OnStoreDown::allow},
                                      GuardOptions{.on_store_down = OnStoreDown::local}}) {
    guard = Guard{store, "checkout", options};
    EXPECT_THROW(static_cast<void>(check_out(three)), std::invalid_argument);
  }
  guard = Guard{store, "checkout"};
  EXPECT_THROW(static_cast<void>(check_out({""})), std::invalid_argument);
  order = order.with_label("step", "1");
  EXPECT_THROW(static_cast<void>(check_out(three)), std::invalid_argument);
  EXPECT_TRUE(runs.empty());
}

}  // namespace
}  // namespace onceguard
