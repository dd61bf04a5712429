#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include <onceguard/onceguard.hpp>

#include "library/fault_store.hpp"
#include "support/process.hpp"

namespace onceguard {
namespace {

using namespace std::chrono_literals;
using test::eventually;
using test::RemoteStore;

class ClaimTest : public testing::Test {
 protected:
  bool becomes(const Key& key, Status status) {
    return eventually([&] { return other.claim(key).status() == status; });
  }

  RemoteStore remote;
  std::shared_ptr<RemoteStore::Faults> faults = std::make_shared<RemoteStore::Faults>();
  Guard guard{remote.open(faults), "exports", {.lease = 2s}};
  Guard other{remote.open(), "exports"};
};

TEST_F(ClaimTest, EndsOnAnotherThread) {
  Claim claim = guard.claim("a");
  ASSERT_EQ(claim.status(), Status::granted);
  EXPECT_EQ(other.claim("a").status(), Status::in_flight);
  std::jthread{[moved = std::move(claim)]() mutable {
    EXPECT_EQ(moved.complete("file.csv"), Recorded::yes);
  }}.join();
  const Claim again = other.claim("a");
  EXPECT_FALSE(again);
  EXPECT_EQ(again.result<std::string>(), "file.csv");
  EXPECT_EQ(again.result<int>(), std::nullopt);
}

TEST_F(ClaimTest, IsUnknownWhenDroppedOrAssignedOver) {
  Claim claim = guard.claim("assigned over");
  claim = guard.claim("held");
  EXPECT_EQ(claim.hold(), Recorded::yes);
  EXPECT_TRUE(guard.claim("dropped"));
  for (const char* key : {"assigned over", "held", "dropped"}) {
    EXPECT_TRUE(becomes(key, Status::outcome_unknown)) << key;
  }
}

TEST_F(ClaimTest, EndsOnlyOnceAndOnlyIfGranted) {
  Claim claim = guard.claim("a");
  EXPECT_THROW(other.claim("a").complete(), std::logic_error);
  EXPECT_EQ(claim.release(), Recorded::yes);
  EXPECT_THROW(claim.complete(), std::logic_error);
  EXPECT_EQ(other.claim("a").status(), Status::granted);
}

TEST_F(ClaimTest, OutlivesItsGuardAndItsFirstLease) {
  Claim claim = Guard{remote.open(), "exports", {.lease = 3s}}.claim("a");
  std::this_thread::sleep_for(3500ms);
  EXPECT_EQ(other.claim("a").status(), Status::in_flight);
  EXPECT_FALSE(claim.lease_lost());
  EXPECT_EQ(claim.complete(), Recorded::yes);
}

TEST_F(ClaimTest, TellsOfATakeoverOnAThreadThatMayUseTheStore) {
  Claim claim = guard.claim("a");
  std::atomic<bool> told = false;
  const std::stop_callback on_lost{claim.lease_lost_token(),
                                   [&] { told = bool{guard.run("b", [] {})}; }};
  remote.erase(claim.id());
  Claim successor = other.claim("a");
  EXPECT_TRUE(eventually([&] { return told.load(); }));
  EXPECT_TRUE(claim.lease_lost());
  EXPECT_EQ(claim.complete(1), Recorded::not_owner);
  EXPECT_EQ(successor.complete(2), Recorded::yes);
  EXPECT_EQ(other.claim("a").result<int>(), 2);
}

TEST_F(ClaimTest, LosesItsLeaseWhenCutOffButMayStillComplete) {
  Claim claim = guard.claim("a");
  const std::stop_token lost = claim.lease_lost_token();
  faults->down = true;
  EXPECT_TRUE(eventually([&] { return lost.stop_requested(); }));
  EXPECT_TRUE(becomes("a", Status::outcome_unknown));
  faults->down = false;
  claim.complete();
  EXPECT_TRUE(becomes("a", Status::replayed));
}

TEST_F(ClaimTest, MayCloseItsStoreFromTheLeaseCallback) {
  std::optional<Claim> claim = Guard{remote.open(), "exports", {.lease = 1s}}.claim("a");
  const std::string id = claim->id();
  std::atomic<bool> closed = false;
  const std::stop_callback on_lost{claim->lease_lost_token(), [&] {
                                     claim.reset();
                                     closed = true;
                                   }};
  remote.erase(id);
  EXPECT_TRUE(eventually([&] { return closed.load(); }));
}

}  // namespace
}  // namespace onceguard
