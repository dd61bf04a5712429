#include "stores/contract.hpp"

#include <algorithm>
#include <random>
#include <set>
#include <thread>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "net/loop.hpp"
#include "support/process.hpp"

namespace onceguard::test {

using namespace std::chrono_literals;
using core::Command;
using core::Reply;

namespace {

std::string every_byte(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i * 7 + i / 256);
  return bytes;
}

bool is_about(std::optional<Duration> time_left, Duration ttl) {
  return time_left && *time_left <= ttl && *time_left > ttl - 1min;
}

}  // namespace

StoreContract::StoreContract()
    : url(GetParam().url()),
      prefix(concat({to_hex(bytes_of(random_digest())), ":"})),
      key(prefix + "key"),
      store(url) {
  if (GetParam().shareable) peer_.emplace(url);
}

TEST_P(StoreContract, AnAbsentKeyReadsAsEmpty) {
  const Reply reply = store.run(read_of(key));
  EXPECT_EQ(status_of(reply), "found");
  EXPECT_EQ(reply.value, "");
}

TEST_P(StoreContract, OnlyTheFirstInsertWrites) {
  EXPECT_EQ(status_of(store.run(insert_of(key, "first"))), "applied");
  for (const char* const value : {"second", "first"}) {
    const Reply reply = peer().run(insert_of(key, value, 24h));
    EXPECT_EQ(status_of(reply), "found");
    EXPECT_EQ(reply.value, "first");
  }
  EXPECT_TRUE(is_about(peer().run(read_of(key)).time_left, an_hour));
}

TEST_P(StoreContract, ASwapNeedsTheExactValue) {
  store.run(insert_of(key, "old"));
  for (const char* const expected : {"OLD", "old ", "ol", ""}) {
    Command swap = swap_of(key, expected, "new");
    swap.or_absent = true;
    const Reply reply = peer().run(swap);
    EXPECT_EQ(status_of(reply), "found");
    EXPECT_EQ(reply.value, "old");
  }
  EXPECT_EQ(status_of(peer().run(swap_of(key, "old", "new", 5min))), "applied");
  const Reply reply = store.run(read_of(key));
  EXPECT_EQ(reply.value, "new");
  EXPECT_TRUE(is_about(reply.time_left, 5min));
}

TEST_P(StoreContract, ASwapToTheSameValueSetsTheLifetime) {
  store.run(insert_of(key, "same"));
  EXPECT_EQ(status_of(store.run(swap_of(key, "same", "same", 24h))), "applied");
  EXPECT_TRUE(is_about(store.run(read_of(key)).time_left, 24h));
}

TEST_P(StoreContract, ASwapWritesAnAbsentKeyOnlyIfToldTo) {
  Command swap = swap_of(key, "old", "new");
  const Reply refusal = store.run(swap);
  EXPECT_EQ(status_of(refusal), "found");
  EXPECT_EQ(refusal.value, "");
  EXPECT_EQ(store.value_of(key), "");
  EXPECT_TRUE(store.list(prefix).empty());

  swap.or_absent = true;
  EXPECT_EQ(status_of(store.run(swap)), "applied");
  EXPECT_EQ(store.value_of(key), "new");
}

TEST_P(StoreContract, ASwapToNothingDeletes) {
  store.run(insert_of(key, "mine"));
  EXPECT_EQ(status_of(store.run(swap_of(key, "theirs", "", 0ms))), "found");
  EXPECT_EQ(status_of(store.run(swap_of(key, "mine", "", 0ms))), "applied");
  EXPECT_EQ(peer().value_of(key), "");
  EXPECT_TRUE(peer().list(prefix).empty());
  EXPECT_EQ(status_of(peer().run(insert_of(key, "again"))), "applied");
}

TEST_P(StoreContract, AnExpiredValueIsAbsentToEveryCommand) {
  store.run(insert_of(prefix + "insert", "old", 50ms));
  store.run(insert_of(prefix + "swap", "old", 50ms));
  store.run(increment_of(prefix + "count", 50ms));
  store.run(insert_of(key, "old", 100ms));
  ASSERT_TRUE(eventually([&] { return store.value_of(key).empty(); }));

  EXPECT_TRUE(store.list(prefix).empty());
  EXPECT_EQ(status_of(store.run(insert_of(prefix + "insert", "new"))), "applied");
  const Reply swapped = store.run(swap_of(prefix + "swap", "old", "new"));
  EXPECT_EQ(status_of(swapped), "found");
  EXPECT_EQ(swapped.value, "");
  EXPECT_EQ(store.run(increment_of(prefix + "count")).number, 1);
}

TEST_P(StoreContract, AValueOutlivesTheLifetimeItHadBefore) {
  store.run(insert_of(key, "short", 200ms));
  Command swap = swap_of(key, "short", "long", longest_duration);
  swap.or_absent = true;
  store.run(swap);
  store.run(insert_of(prefix + "timer", "x", 600ms));
  ASSERT_TRUE(eventually([&] { return store.value_of(prefix + "timer").empty(); }));
  const Reply reply = store.run(read_of(key));
  EXPECT_EQ(reply.value, "long");
  EXPECT_TRUE(is_about(reply.time_left, longest_duration));
}

TEST_P(StoreContract, ACounterKeepsItsFirstLifetime) {
  const Reply first = store.run(increment_of(key, 5min));
  EXPECT_EQ(status_of(first), "applied");
  EXPECT_EQ(first.number, 1);
  EXPECT_TRUE(is_about(first.time_left, 5min));
  const Reply second = peer().run(increment_of(key, 24h));
  EXPECT_EQ(second.number, 2);
  EXPECT_TRUE(is_about(second.time_left, 5min));
  EXPECT_EQ(store.value_of(key), "2");
}

TEST_P(StoreContract, TheClockIsUnixTimeInMilliseconds) {
  const auto now = [] {
    return std::chrono::floor<Duration>(std::chrono::system_clock::now().time_since_epoch());
  };
  const Duration before = now();
  const Reply reply = store.run({.kind = Command::Kind::clock, .key = key});
  EXPECT_EQ(status_of(reply), "applied");
  EXPECT_GE(reply.number, (before - 1s).count());
  EXPECT_LE(reply.number, (now() + 1s).count());
}

TEST_P(StoreContract, KeysAreBytes) {
  const std::vector<std::string> endings{"a",    "A",    "a ",  {"a\0", 2}, {"a\0b", 3},
                                         "\xff", "'\\;", "%_*", "\r\n",     std::string(200, 'k')};
  for (const std::string& ending : endings) {
    EXPECT_EQ(status_of(store.run(insert_of(prefix + ending, ending))), "applied");
  }
  const auto listed = store.list(prefix);
  EXPECT_EQ(listed.size(), endings.size());
  for (const std::string& ending : endings) {
    EXPECT_EQ(store.value_of(prefix + ending), ending);
    EXPECT_TRUE(listed.contains(prefix + ending));
  }
}

TEST_P(StoreContract, ValuesAreBytesAndMayBeLarge) {
  const std::string large = every_byte((1 << 20) + 100);
  EXPECT_EQ(status_of(store.run(insert_of(key, every_byte(300)))), "applied");
  EXPECT_EQ(status_of(store.run(swap_of(key, every_byte(300), large))), "applied");
  EXPECT_TRUE(peer().value_of(key) == large);
  const auto entry = store.list(prefix).at(key);
  EXPECT_EQ(entry.head, large.substr(0, core::ScanRequest::head_size));
  EXPECT_TRUE(is_about(entry.time_left, an_hour));
}

TEST_P(StoreContract, OneOfManyRacingWritersWinsEachKey) {
  constexpr int keys = 40;
  for (const bool swapping : {false, true}) {
    std::multimap<std::string, std::future<Reply>> racing;
    std::mt19937 random{7};
    for (int racer = 0; racer < 8; ++racer) {
      // Each in another order, which would deadlock a store that locks keys as they come.
      std::vector<std::string> names(keys);
      for (int i = 0; i < keys; ++i) names[i] = prefix + std::to_string(i);
      std::shuffle(names.begin(), names.end(), random);
      for (const std::string& name : names) {
        Command command = swapping ? swap_of(name, "first", "second") : insert_of(name, "first");
        racing.emplace(name, (racer % 2 == 0 ? store : peer()).start(std::move(command)));
      }
    }
    std::multiset<std::string> winners;
    for (auto& [name, future] : racing) {
      const Reply reply = future.get();
      ASSERT_FALSE(reply.failed()) << reply.error;
      if (reply.status == Reply::Status::applied) {
        EXPECT_EQ(winners.count(name), 0U);
        winners.insert(name);
      } else {
        EXPECT_EQ(reply.value, swapping ? "second" : "first");
      }
    }
    EXPECT_EQ(winners.size(), std::size_t{keys});
  }
}

TEST_P(StoreContract, RacingIncrementsEachGetTheirOwnCount) {
  std::vector<std::int64_t> counts(200);
  std::vector<std::thread> threads;
  for (std::size_t first = 0; first < counts.size(); first += 50) {
    threads.emplace_back([&, first] {
      StoreClient& client = first % 100 == 0 ? store : peer();
      for (std::size_t i = first; i < first + 50;) {
        for (const Reply& reply : client.run_all({5, increment_of(key)}))
          counts[i++] = reply.number;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::sort(counts.begin(), counts.end());
  for (std::size_t i = 0; i < counts.size(); ++i) ASSERT_EQ(counts[i], std::int64_t(i) + 1);
}

TEST_P(StoreContract, RandomCommandsMatchAMap) {
  std::mt19937 random{2026};
  std::map<std::string, std::string> model;
  const std::vector<std::string> values{"", "a", "b", "c"};
  for (int step = 0; step < 300; ++step) {
    const std::string name = prefix + std::to_string(random() % 4);
    std::string& held = model[name];
    Command command = random() % 3 == 0
                          ? insert_of(name, values[1 + random() % 3])
                          : swap_of(name, values[1 + random() % 3], values[random() % 4]);
    const bool inserts = command.kind == Command::Kind::insert;
    command.or_absent = !inserts && random() % 2 == 0;
    const bool writes = held.empty() ? inserts || command.or_absent : held == command.expected;
    const Reply reply = (random() % 2 == 0 ? store : peer()).run(command);
    ASSERT_EQ(status_of(reply), writes ? "applied" : "found") << "step " << step;
    if (writes) {
      held = command.value;
    } else {
      ASSERT_EQ(reply.value, held) << "step " << step;
    }
  }
}

TEST_P(StoreContract, AScanTakesItsPrefixLiterally) {
  for (const char* const name : {"a%_*?[b]\\1", "a%_*?[b]\\2", "aXYZQb1", "A%_*?[b]\\3", "b"}) {
    store.run(insert_of(prefix + name, "x"));
  }
  EXPECT_EQ(store.list(prefix + "a%_*?[b]\\").size(), 2U);
  EXPECT_EQ(store.list(prefix + "b").size(), 1U);
  EXPECT_TRUE(store.list("").contains(prefix + "b"));
}

TEST_P(StoreContract, AScanListsEveryKeyThatLivesThroughIt) {
  constexpr int keys = 150;
  store.fill(prefix + "stays", keys, "x");
  std::set<std::string> listed;
  core::ScanPage page;
  int pages = 0;
  do {
    page = store.scan({prefix + "stays", page.next, 20});
    ASSERT_EQ(page.error, "");
    for (const auto& entry : page.entries) listed.insert(entry.key);
    if (++pages > 5) continue;
    std::vector<Command> changes;
    changes.reserve(keys);
    for (int i = 0; i < keys; ++i) {
      changes.push_back(swap_of(prefix + "stays" + std::to_string(i), "x", "x", an_hour / pages));
    }
    peer().run_all(std::move(changes));
    peer().fill(prefix + "new" + std::to_string(pages), 20, "x");
  } while (!page.next.empty());
  EXPECT_EQ(listed.size(), std::size_t{keys});
  EXPECT_GT(pages, 1);
}

TEST_P(StoreContract, AScanRefusesACursorThatIsNotItsOwn) {
  const core::ScanPage page = store.scan({prefix, "not a cursor"});
  EXPECT_TRUE(page.bad_cursor);
  EXPECT_NE(page.error, "");
}

TEST_P(StoreContract, ACallbackMayCallTheStore) {
  const auto read = std::make_shared<std::promise<Reply>>();
  core::Store& shared = store.backend().shared();
  shared.submit(insert_of(key, "value"), [&, read](const Reply&) {
    shared.submit(read_of(key), [read](const Reply& reply) { read->set_value(reply); });
  });
  EXPECT_EQ(read->get_future().get().value, "value");
}

TEST_P(StoreContract, AStoreOnALoopAnswersThere) {
  net::LoopThread thread;
  std::optional<StoreClient> client{url};
  std::unique_ptr<core::Store> on_loop;
  std::promise<core::ScanPage> listed;
  thread.call([&] {
    const auto loop_id = std::this_thread::get_id();
    on_loop = client->backend().on_loop(thread.loop());
    on_loop->submit(insert_of(key, "value"), [&, loop_id](const Reply& reply) {
      EXPECT_EQ(std::this_thread::get_id(), loop_id);
      EXPECT_EQ(status_of(reply), "applied");
      on_loop->scan({prefix}, [&, loop_id](const core::ScanPage& page) {
        EXPECT_EQ(std::this_thread::get_id(), loop_id);
        listed.set_value(page);
      });
    });
  });
  EXPECT_EQ(listed.get_future().get().error, "");
  EXPECT_EQ(client->value_of(key), "value");
  thread.stop();
  on_loop.reset();
  client.reset();
}

}  // namespace onceguard::test
