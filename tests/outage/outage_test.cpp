#include "stores/outage/outage.hpp"

#include <thread>

#include "core/claims.hpp"
#include "net/loop.hpp"
#include "outage/faulty_backend.hpp"
#include "stores/contract.hpp"
#include "stores/outage/breaker.hpp"
#include "support/captured_log.hpp"
#include "support/process.hpp"

namespace onceguard::test {
namespace {

using core::Decision;
using core::Ending;
using core::Reply;
using core::Verdict;
using core::Written;
using Fault = FaultyStore::Fault;

// Every store here answers before the call returns, unless it is frozen.
class Outage : public testing::Test {
 protected:
  static Decision claim(core::Claims& claims, const std::string& key, bool may_fall_back = true) {
    Decision result;
    claims.claim({.id = key, .terms = {.lease = an_hour}, .may_fall_back = may_fall_back},
                 [&](Decision decision) { result = std::move(decision); });
    return result;
  }

  static Written finish(core::Claims& claims, const Decision& granted, Ending ending,
                        std::string_view result = "") {
    Written written{};
    claims.finish(granted.claim, ending, result, [&](Written given) { written = given; });
    return written;
  }

  std::optional<Reply> run(core::Command command) {
    const auto result = std::make_shared<std::optional<Reply>>();
    loop_store->submit(std::move(command), [result](Reply reply) { *result = std::move(reply); });
    return *result;
  }

  bool recovers() {
    store.set(Fault::none);
    return eventually([&] { return counters->waiting == 0; });
  }

  const CapturedLog log;
  FaultyStore store;
  net::Loop loop;
  core::WaitingRoom waiting_room;
  const std::shared_ptr<stores::OutageCounters> counters =
      std::make_shared<stores::OutageCounters>();
  std::unique_ptr<stores::Backend> backend =
      stores::with_outage_handling(std::make_unique<FaultyBackend>(store), counters);
  std::unique_ptr<core::Store> loop_store = backend->on_loop(loop);
  core::Claims here{*loop_store, loop, waiting_room};
  core::Claims other_loop{backend->shared(), loop, waiting_room};
  core::Claims other_process{*store.memory, loop, waiting_room};
};

TEST_F(Outage, AHealthyStoreAnswersForItself) {
  const Decision first = claim(here, "k");
  EXPECT_FALSE(first.local);
  finish(here, first, Ending::done, "answer");
  EXPECT_EQ(claim(other_process, "k").result, "answer");
  EXPECT_EQ(counters->recorded_locally, 0U);
}

TEST_F(Outage, OnlyClaimsThatMayFallBackDo) {
  store.set(Fault::down);
  EXPECT_EQ(claim(here, "strict", false).verdict, Verdict::store_unavailable);
  const Decision first = claim(here, "k");
  EXPECT_EQ(first.verdict, Verdict::granted);
  EXPECT_TRUE(first.local);
  EXPECT_EQ(claim(other_loop, "k").verdict, Verdict::in_flight);
  EXPECT_EQ(claim(other_loop, "k", false).verdict, Verdict::in_flight);
  EXPECT_EQ(log.count("falling back"), 1U);
}

TEST_F(Outage, ALocalResultIsHonouredAndWrittenBack) {
  store.set(Fault::down);
  finish(here, claim(here, "k"), Ending::done, "answer");
  store.set(Fault::none);
  EXPECT_EQ(claim(other_loop, "k").result, "answer");
  ASSERT_TRUE(recovers());
  EXPECT_EQ(claim(other_process, "k").result, "answer");
  EXPECT_FALSE(claim(here, "k").local);
  EXPECT_EQ(counters->written_back, 1U);
  EXPECT_EQ(counters->conflicts, 0U);

  store.set(Fault::down);
  EXPECT_EQ(claim(here, "k").result, "answer");
}

TEST_F(Outage, WorkThatOutlastsTheOutageIsShownRunningAndThenEnded) {
  store.set(Fault::down);
  const Decision succeeding = claim(here, "succeeds");
  const Decision failing = claim(here, "fails");
  store.set(Fault::none);
  ASSERT_TRUE(eventually([&] {
    std::size_t stored = 0;
    store.scan({.effort = 1 << 20}, [&](const core::ScanPage& p) { stored = p.entries.size(); });
    return stored == 2;
  }));
  EXPECT_EQ(claim(other_process, "succeeds").verdict, Verdict::in_flight);
  here.renew(succeeding.claim, [](Written written) { EXPECT_EQ(written, Written::yes); });
  EXPECT_EQ(finish(here, succeeding, Ending::done, "answer"), Written::yes);
  EXPECT_EQ(finish(here, failing, Ending::no_effect), Written::yes);
  ASSERT_TRUE(recovers());
  EXPECT_EQ(claim(other_process, "succeeds").result, "answer");
  EXPECT_EQ(claim(other_process, "fails").verdict, Verdict::granted);
}

TEST_F(Outage, AConflictIsCountedOnceAndTheStoreKeepsItsRecord) {
  finish(other_process, claim(other_process, "k"), Ending::done, "theirs");
  store.set(Fault::down);
  finish(here, claim(here, "k"), Ending::done, "ours");
  ASSERT_TRUE(recovers());
  EXPECT_EQ(claim(here, "k").result, "theirs");
  EXPECT_EQ(counters->conflicts, 1U);
  EXPECT_EQ(log.count("may have run twice"), 1U);
}

TEST_F(Outage, ALocalResultTakesThePlaceOfARivalThatFails) {
  const Decision rival = claim(other_process, "k");
  store.set(Fault::down);
  finish(here, claim(here, "k"), Ending::done, "ours");
  store.set(Fault::none);
  ASSERT_TRUE(eventually([&] { return counters->conflicts == 1; }));
  finish(other_process, rival, Ending::no_effect);
  ASSERT_TRUE(recovers());
  EXPECT_EQ(claim(other_process, "k").result, "ours");
}

TEST_F(Outage, AClaimThatTheStoreGrantedEndsInTheStore) {
  const Decision granted = claim(here, "k");
  store.set(Fault::down);
  finish(here, claim(here, "k"), Ending::unknown);
  EXPECT_EQ(finish(here, granted, Ending::done, "answer"), Written::not_yet);
  store.set(Fault::none);
  ASSERT_TRUE(eventually([&] {
    here.tick();
    return here.idle();
  }));
  EXPECT_EQ(claim(other_process, "k").result, "answer");
}

TEST_F(Outage, AnUncertainClaimThatLandsIsNoRival) {
  for (const bool lands_late : {false, true}) {
    const std::string key = lands_late ? "late" : "early";
    store.set(Fault::delaying);
    finish(here, claim(here, key + "-done"), Ending::done, "answer");
    finish(here, claim(here, key + "-failed"), Ending::no_effect);
    if (!lands_late) store.deliver();
    ASSERT_TRUE(recovers());
    store.deliver();
    EXPECT_EQ(claim(other_process, key + "-done").result, "answer");
    EXPECT_EQ(claim(other_process, key + "-failed").verdict, Verdict::granted);
  }
  EXPECT_EQ(counters->conflicts, 0U);
}

TEST_F(Outage, MemoryNeverCallsFreeAKeySeenInTheStore) {
  store.set(Fault::down);
  for (core::Command command : {read_of("k"), swap_of("k", "unknown", "takeover")}) {
    command.may_fall_back = true;
    EXPECT_EQ(run(command).value_or(Reply{.status = Reply::Status::found}).status,
              Reply::Status::unavailable);
  }
}

TEST_F(Outage, CountersFallBackAndStayLocal) {
  store.set(Fault::down);
  core::Command count = increment_of("~rate");
  count.may_fall_back = true;
  run(count);
  EXPECT_EQ(run(count).value_or(Reply{}).number, 2);
  EXPECT_EQ(counters->waiting, 0U);
}

TEST_F(Outage, ClosingWritesBackWhatItCan) {
  store.set(Fault::down);
  for (int i = 0; i < 1000; ++i) finish(here, claim(here, std::to_string(i)), Ending::done);
  store.set(Fault::none);
  loop_store.reset();
  backend.reset();
  EXPECT_EQ(counters->written_back, 1000U);
}

TEST_F(Outage, ASilentStoreIsCutOffUntilAProbeIsAnswered) {
  const auto time_out = [&] {
    std::this_thread::sleep_for(stores::outage::Breaker::prompt * 3 / 2);
    return store.time_out();
  };
  store.set(Fault::frozen);
  EXPECT_FALSE(run(read_of("k")));
  EXPECT_EQ(time_out(), 1U);
  EXPECT_EQ(time_out(), 1U);
  EXPECT_EQ(run(insert_of("k", "x")).value_or(Reply{}).error, "the store has stopped answering");
  EXPECT_EQ(counters->cut_short, 1U);

  store.set(Fault::none);
  EXPECT_EQ(time_out(), 1U);
  EXPECT_EQ(run(insert_of("k", "x")).value_or(Reply{}).status, Reply::Status::applied);
}

TEST_F(Outage, PromptFailuresCutNothingOff) {
  store.set(Fault::down);
  for (int i = 0; i < 1000; ++i) run(insert_of("k", "x"));
  store.set(Fault::none);
  EXPECT_EQ(run(insert_of("k", "x")).value_or(Reply{}).status, Reply::Status::applied);
  EXPECT_EQ(counters->cut_short, 0U);
}

std::string guarded_memory() {
  static const bool registered =
      stores::register_driver("guarded", [](std::string_view) -> stores::Opener {
        return [] { return stores::with_outage_handling(stores::open_backend("memory")); };
      });
  return registered ? "guarded" : "";
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Outage, StoreContract,
                         testing::Values(StoreUnderTest{"guarded", guarded_memory, false}));

}  // namespace onceguard::test
