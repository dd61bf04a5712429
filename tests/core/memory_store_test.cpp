#include "stores/memory/memory_store.hpp"

#include <gtest/gtest.h>

#include "stores/url.hpp"
#include "support/process.hpp"

namespace onceguard::stores {
namespace {

using namespace std::chrono_literals;
using core::Command;
using Status = core::Reply::Status;

core::Reply execute(core::Store& store, Command command) {
  core::Reply answer;
  store.submit(std::move(command), [&](core::Reply reply) { answer = std::move(reply); });
  return answer;
}

Status insert(core::Store& store, int number, Duration ttl) {
  return execute(store, {.kind = Command::Kind::insert,
                         .key = std::to_string(number),
                         .value = "running",
                         .ttl = ttl})
      .status;
}

TEST(MemoryStore, WhenFullItRefusesNewKeysAndKeepsTheOld) {
  const auto store = make_memory_store(64 << 10);
  int stored = 0;
  while (insert(*store, stored, 1h) == Status::applied) ASSERT_LT(++stored, 64 << 10);
  EXPECT_GT(stored, 100);
  EXPECT_EQ(insert(*store, stored, 1h), Status::unavailable);
  for (int key = 0; key < stored; ++key) ASSERT_EQ(insert(*store, key, 1h), Status::found);

  const Command complete{.kind = Command::Kind::swap,
                         .key = "0",
                         .expected = "running",
                         .value = std::string(1000, 'r'),
                         .ttl = 1h};
  EXPECT_EQ(execute(*store, complete).status, Status::applied);
}

TEST(MemoryStore, ExpiredKeysMakeRoom) {
  const auto store = make_memory_store(8 << 10);
  for (int key = 0; key < 1000; ++key) {
    ASSERT_TRUE(test::eventually([&] { return insert(*store, key, 5ms) == Status::applied; }));
  }
}

TEST(StoreUrl, APasswordMayHoldAnyCharacterAndIsNeverPrinted) {
  const std::string url = "redis://app:p@ss/w?rd#%25@db1:7000,[::1]:7001/2?timeout=1s";
  ServerUrl parts = parse_server_url(url);
  EXPECT_EQ(parts.user, "app");
  EXPECT_EQ(parts.password, "p@ss/w?rd#%");
  EXPECT_EQ(parts.hosts, (std::vector<std::string>{"db1:7000", "[::1]:7001"}));
  EXPECT_EQ(parts.path, "2");
  EXPECT_EQ(parts.settings.take_duration("timeout"), 1s);
  EXPECT_EQ(printable_url(url), "redis://db1:7000,[::1]:7001/2");
}

TEST(StoreUrl, MistakesAreRefused) {
  check_url("Memory?max_size=1GiB");
  for (const char* url :
       {"", "memcached://h", "memory?max_size=lots", "memory?size=1", "memory:x"}) {
    EXPECT_THROW(check_url(url), OpenError) << url;
  }
}

}  // namespace
}  // namespace onceguard::stores
