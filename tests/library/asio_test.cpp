#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include <onceguard/asio.hpp>

#include "library/fault_store.hpp"
#include "support/process.hpp"

namespace onceguard {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using test::eventually;
using test::RemoteStore;

class AsioTest : public testing::Test {
 protected:
  // Starts async_run with work that takes `pause`, then throws if `fails`.
  void start(const Guard& with, const Key& key, std::chrono::milliseconds pause,
             bool fails = false) {
    auto work = [this, pause, fails]() -> asio::awaitable<int> {
      const int run = ++runs;
      asio::steady_timer timer{*context, pause};
      co_await timer.async_wait(asio::use_awaitable);
      if (fails) throw std::out_of_range("own");
      co_return run;
    };
    auto record = [this](const std::exception_ptr& thrown, const Outcome<int>& outcome) {
      if (thrown) ++exceptions;
      if (outcome.result == 1) ++first_results;
    };
    if (!cancellable) return asio::co_spawn(*context, async_run(with, key, work), record);
    asio::co_spawn(*context, async_run(with, key, work),
                   asio::bind_cancellation_slot(cancellation.slot(), record));
  }

  void run_until(const std::function<bool()>& condition) {
    EXPECT_TRUE(eventually([&] {
      context->poll();
      return condition();
    }));
  }

  bool becomes(Status status) {
    return eventually([&] { return guard.run("a", [] {}).status == status; });
  }

  RemoteStore remote;
  std::shared_ptr<RemoteStore::Faults> faults = std::make_shared<RemoteStore::Faults>();
  Store store = remote.open(faults);
  Guard guard{store, "refunds"};
  bool cancellable = false;
  asio::cancellation_signal cancellation;
  std::unique_ptr<asio::io_context> context = std::make_unique<asio::io_context>();
  std::atomic<int> runs = 0;
  std::atomic<int> first_results = 0;
  std::atomic<int> exceptions = 0;
};

TEST_F(AsioTest, DuplicatesWaitWithoutBlockingTheOnlyThread) {
  for (int call = 0; call < 20; ++call) start({store, "refunds", {.wait = 60s}}, "a", 50ms);
  context->run();
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(first_results, 20);
}

TEST_F(AsioTest, RunsOnAContextWithManyThreads) {
  for (int call = 0; call < 400; ++call) start({store, "refunds", {.wait = 60s}}, call / 4, 1ms);
  std::vector<std::jthread> threads(4);
  for (auto& thread : threads) thread = std::jthread{[&] { context->run(); }};
  threads.clear();
  EXPECT_EQ(runs, 100);
  EXPECT_EQ(first_results, 4);
  EXPECT_EQ(exceptions, 0);
}

TEST_F(AsioTest, AnExceptionFreesTheKey) {
  start(guard, "a", 0ms, true);
  context->run();
  EXPECT_EQ(exceptions, 1);
  EXPECT_EQ(guard.run("a", [] {}).status, Status::executed);
}

TEST_F(AsioTest, CancelledWorkIsUnknown) {
  cancellable = true;
  start(guard, "a", 1h);
  run_until([&] { return runs == 1; });
  cancellation.emit(asio::cancellation_type::terminal);
  context->run();
  EXPECT_EQ(exceptions, 1);
  EXPECT_TRUE(becomes(Status::outcome_unknown));
}

TEST_F(AsioTest, DestroyedWorkIsUnknown) {
  start(guard, "a", 1h);
  run_until([&] { return runs == 1; });
  context.reset();
  EXPECT_TRUE(becomes(Status::outcome_unknown));
}

TEST_F(AsioTest, AClaimGrantedAfterCancellationIsGivenBack) {
  cancellable = faults->paused = true;
  start(guard, "a", 0ms);
  run_until([&] { return faults->submitted > 0; });
  cancellation.emit(asio::cancellation_type::terminal);
  context->run();
  EXPECT_EQ(exceptions, 1);
  faults->paused = false;
  EXPECT_TRUE(becomes(Status::executed));
  EXPECT_EQ(runs, 0);
}

TEST_F(AsioTest, AClaimGrantedAfterItsContextHasGoneIsGivenBack) {
  faults->paused = true;
  start(guard, "a", 0ms);
  run_until([&] { return faults->submitted > 0; });
  context.reset();
  faults->paused = false;
  EXPECT_TRUE(becomes(Status::executed));
  EXPECT_EQ(runs, 0);
}

asio::awaitable<void> nothing() {
  co_return;
}

asio::awaitable<void> release_then_complete(Guard guard) {
  const Key key{"a"};
  Claim claim = co_await async_claim(guard, key);
  const Recorded released = co_await async_release(claim);
  EXPECT_EQ(released, Recorded::yes);
  claim = co_await async_claim(guard, key);
  const Recorded completed = co_await async_complete(claim, 7);
  EXPECT_EQ(completed, Recorded::yes);
  const auto outcome = co_await async_run(guard, key, nothing);
  EXPECT_EQ(outcome.status, Status::replayed);
}

TEST_F(AsioTest, ClaimsAndEnds) {
  asio::co_spawn(*context, release_then_complete(guard),
                 [](const std::exception_ptr& thrown) { EXPECT_FALSE(thrown); });
  context->run();
  EXPECT_EQ(guard.claim("a").result<int>(), 7);
}

}  // namespace
}  // namespace onceguard
