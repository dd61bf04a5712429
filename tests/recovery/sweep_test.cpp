#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "recovery/backlog.hpp"
#include "recovery/scan_cursor.hpp"
#include "stores/memory/memory_store.hpp"

namespace onceguard::recovery {
namespace {

using namespace std::chrono_literals;

class SharedScan : public testing::Test {
 protected:
  static constexpr std::size_t key_count = 20'000;

  // Stops early if the store is full. Returns how many keys it has made.
  std::size_t fill() {
    std::size_t made = 0;
    while (made < key_count && insert(std::to_string(made), "value")) ++made;
    return made;
  }

  bool insert(std::string key, std::string value) {
    bool applied = false;
    store_->submit({.kind = core::Command::Kind::insert,
                    .key = std::move(key),
                    .value = std::move(value),
                    .ttl = 1h},
                   [&](const core::Reply& reply) { applied = !reply.failed(); });
    return applied;
  }

  // The cursors take turns until one meets the end. Returns the number of steps.
  int scan_once(std::vector<ScanCursor>& cursors) {
    seen_.clear();
    int steps = 0;
    for (bool has_ended = false; !has_ended && steps < 100; ++steps) {
      cursors[steps % cursors.size()].step("~sweep", [&](const core::ScanPage& page) {
        for (const auto& entry : page.entries) {
          if (entry.key != "~sweep") ++seen_[entry.key];
        }
        has_ended = page.error.empty() && page.next.empty();
      });
    }
    return steps;
  }

  std::unique_ptr<core::Store> store_ = stores::make_memory_store(64 << 20);
  std::map<std::string, int> seen_;
};

TEST_F(SharedScan, ThreeGatewaysTakeAThirdOfTheStepsEach) {
  fill();
  std::vector<ScanCursor> one(1, ScanCursor{*store_});
  std::vector<ScanCursor> three(3, ScanCursor{*store_});
  const int steps_alone = scan_once(one);
  ASSERT_GE(steps_alone, 6);
  for (int round = 0; round < 2; ++round) {
    EXPECT_NEAR(scan_once(three), steps_alone, 1);
    EXPECT_EQ(seen_.size(), key_count);
    EXPECT_TRUE(std::ranges::all_of(seen_, [](const auto& key) { return key.second == 1; }));
  }
}

TEST_F(SharedScan, AFullStoreIsStillScannedToItsEnd) {
  store_ = stores::make_memory_store(1 << 20);
  const std::size_t made = fill();
  ASSERT_LT(made, key_count);
  ASSERT_GT(made, 4000U);
  std::vector<ScanCursor> one(1, ScanCursor{*store_});
  scan_once(one);
  EXPECT_EQ(seen_.size(), made);
}

TEST_F(SharedScan, APlaceThatWasCopiedFromAnotherStoreIsDropped) {
  fill();
  insert("~sweep", "0-77-of-a-redis");
  std::vector<ScanCursor> two(2, ScanCursor{*store_});
  scan_once(two);
  EXPECT_EQ(seen_.size(), key_count);
}

TEST(Backlog, IsBoundedAndGivesEachIdOnce) {
  std::minstd_rand random{1};
  Backlog backlog;
  for (std::size_t number = 0; number < 4 * Backlog::most_kept; ++number)
    backlog.add(std::to_string(number / 2), random);
  std::set<std::string> taken;
  while (!backlog.empty()) EXPECT_TRUE(taken.insert(backlog.take(random)).second);
  EXPECT_EQ(taken.size(), Backlog::most_kept);
}

}  // namespace
}  // namespace onceguard::recovery
