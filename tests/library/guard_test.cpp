#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

#include <onceguard/onceguard.hpp>

#include "library/fault_store.hpp"
#include "support/process.hpp"

namespace {
struct Brittle {
  bool encodes = true;
};

struct Immovable {
  Immovable() = default;
  Immovable(const Immovable&) { throw std::bad_alloc{}; }
  Immovable& operator=(const Immovable&) = default;

  int field = 0;
};
ONCEGUARD_DESCRIBE(Immovable, field);
}  // namespace

template <>
struct onceguard::Codec<Brittle> {
  static std::string encode(const Brittle& value) {
    if (!value.encodes) throw std::runtime_error("cannot encode");
    return "brittle";
  }
  static std::optional<Brittle> decode(std::string_view) { throw std::runtime_error("bad bytes"); }
};

namespace onceguard {
namespace {

using namespace std::chrono_literals;
using test::eventually;
using test::RemoteStore;

class GuardTest : public testing::Test {
 protected:
  Outcome<int> count(const Guard& with, const Key& key) {
    return with.run(key, [&] { return ++runs; });
  }

  RemoteStore remote;
  std::shared_ptr<RemoteStore::Faults> faults = std::make_shared<RemoteStore::Faults>();
  Store store = remote.open(faults);
  Guard guard{store, "refunds"};
  std::atomic<int> runs = 0;
};

TEST_F(GuardTest, RunsOnceAndReplaysInAnotherProcess) {
  const auto first = count(guard, "a");
  EXPECT_EQ(first.status, Status::executed);
  EXPECT_EQ(first.recorded, Recorded::yes);
  const auto second = count({remote.open(), "refunds"}, "a");
  EXPECT_EQ(second.status, Status::replayed);
  EXPECT_EQ(second.value(), 1);
  EXPECT_EQ(second.id, first.id);
  EXPECT_EQ(count(guard, "b").value(), 2);
  EXPECT_EQ(count({store, "payouts"}, "a").value(), 3);
}

TEST_F(GuardTest, RunsEachKeyOnceAmongRacingThreads) {
  for (const Store& shared : {store, open_store("memory")}) {
    const Guard waiting{shared, "race", {.wait = 60s}};
    std::vector<std::atomic<int>> runs_of(50);
    std::vector<std::jthread> threads(8);
    for (auto& thread : threads) {
      thread = std::jthread{[&] {
        for (std::size_t key = 0; key < runs_of.size(); ++key) {
          EXPECT_EQ(waiting.run(key, [&] { return ++runs_of[key]; }).result, 1);
        }
      }};
    }
    threads.clear();
    for (const auto& each : runs_of) EXPECT_EQ(each, 1);
  }
}

TEST_F(GuardTest, RunsAgainAfterTheWindow) {
  const Guard brief{store, "brief", {.window = 1s}};
  EXPECT_EQ(count(brief, "a").value(), 1);
  EXPECT_TRUE(eventually([&] { return count(brief, "a").status == Status::executed; }));
}

TEST_F(GuardTest, FreesTheKeyOnNoEffectOrAFailure) {
  EXPECT_THROW((void)guard.run("a", []() -> int { throw NoEffect{}; }), NoEffect);
  const auto judged = guard.run(
      "a", [] { return -1; }, [](int code) { return code < 0; });
  EXPECT_EQ(judged.status, Status::failed);
  EXPECT_EQ(judged.result, -1);
  EXPECT_FALSE(judged);
  EXPECT_THROW(judged.value(), NoValue);
  EXPECT_EQ(guard.run("a", [](Attempt& attempt) { attempt.mark_failed(); }).status, Status::failed);
  EXPECT_EQ(count(guard, "a").status, Status::executed);
}

TEST_F(GuardTest, HoldsTheKeyOfWorkThatMayHaveHappened) {
  const auto unsure = [](Attempt& attempt) { attempt.mark_unknown(); };
  const auto timed_out = [](Attempt& attempt) {
    attempt.mark_unknown();
    throw std::runtime_error("timed out");
  };
  const auto broken_judge = [](int) -> bool { throw std::runtime_error("judge"); };
  const auto one = [] { return 1; };
  EXPECT_EQ(guard.run("a", unsure).status, Status::outcome_unknown);
  EXPECT_THROW((void)guard.run("b", timed_out), std::runtime_error);
  EXPECT_THROW((void)guard.run("c", one, broken_judge), std::runtime_error);
  for (const char* key : {"a", "b", "c"}) {
    EXPECT_TRUE(eventually([&] { return count(guard, key).status == Status::outcome_unknown; }));
  }
  EXPECT_GT(count(guard, "a").retry_after, 23h);
  EXPECT_EQ(runs, 0);

  const Guard retrying{store, "refunds", {.on_unknown = OnUnknown::retry}};
  EXPECT_EQ(retrying.run("a", [](Attempt& attempt) { return attempt.number(); }).value(), 2U);
}

TEST_F(GuardTest, NeverRunsAgainForWantOfAResult) {
  const auto text = [] { return std::string(100, 'x'); };
  const auto brittle = [](bool encodes) { return [=] { return Brittle{encodes}; }; };
  EXPECT_TRUE(guard.run("other type", text));
  EXPECT_EQ(count(guard, "other type").status, Status::result_unreadable);
  EXPECT_EQ(Guard(store, "refunds", {.max_result = 100}).run("large", text).value(), text());
  EXPECT_EQ(count(guard, "large").status, Status::result_not_kept);
  EXPECT_EQ(guard.run("large", [&] { ++runs; }).status, Status::replayed);
  EXPECT_EQ(guard.run("no encoding", brittle(false)).status, Status::executed);
  EXPECT_EQ(count(guard, "no encoding").status, Status::result_not_kept);
  EXPECT_EQ(guard.run("no decoding", brittle(true)).status, Status::executed);
  EXPECT_EQ(guard.run("no decoding", brittle(true)).status, Status::result_unreadable);
  EXPECT_EQ(runs, 0);
}

TEST_F(GuardTest, HoldsTheKeyIfTheResultCannotBeMoved) {
  EXPECT_THROW((void)guard.run("a", [] { return Immovable{}; }), std::bad_alloc);
  EXPECT_TRUE(eventually([&] { return count(guard, "a").status == Status::outcome_unknown; }));
  EXPECT_EQ(runs, 0);
}

TEST_F(GuardTest, RefusesAnEmptyOrReusedKey) {
  EXPECT_EQ(count(guard, "").status, Status::key_invalid);
  EXPECT_EQ(count(guard, static_cast<const char*>(nullptr)).status, Status::key_invalid);
  EXPECT_EQ(count(guard, Key{"a"}.with_content(100, "EUR")).status, Status::executed);
  EXPECT_EQ(count(guard, Key{"a"}.with_content(100, "EUR")).status, Status::replayed);
  EXPECT_EQ(count(guard, Key{"a"}.with_content(900, "EUR")).status, Status::key_reused);
  EXPECT_EQ(runs, 1);
}

TEST_F(GuardTest, MakesKeysFromArgumentsOrACallback) {
  const auto work = [&](const std::string&, int) { return ++runs; };
  const auto by_all = guard.wrap(work);
  EXPECT_EQ(by_all("a", 1).value(), 1);
  EXPECT_EQ(by_all("a", 2).value(), 2);
  EXPECT_EQ(by_all("a", 1).value(), 1);
  const auto by_first = guard.wrap(work, [](const std::string& id, int) { return id; });
  EXPECT_EQ(by_first("a", 1).value(), 3);
  EXPECT_EQ(by_first("a", 2).value(), 3);
}

TEST_F(GuardTest, Nests) {
  const auto outer = [&] {
    EXPECT_EQ(count(guard, "outer").status, Status::in_flight);
    EXPECT_EQ(count(guard, "inner").value(), 1);
    throw NoEffect{"the inner step is guarded"};
  };
  EXPECT_THROW((void)guard.run("outer", outer), std::runtime_error);
  EXPECT_THROW((void)guard.run("outer", outer), std::runtime_error);
  EXPECT_EQ(runs, 1);
}

TEST_F(GuardTest, FollowsOnStoreDown) {
  faults->down = true;
  const auto refused = count(guard, "a");
  EXPECT_EQ(refused.status, Status::store_unavailable);
  EXPECT_NE(refused.error, "");
  EXPECT_EQ(runs, 0);

  const Guard local{store, "local", {.on_store_down = OnStoreDown::local}};
  EXPECT_EQ(count(local, "a").status, Status::executed);
  EXPECT_EQ(count(local, "a").status, Status::replayed);
  const Guard allowing{store, "allowing", {.on_store_down = OnStoreDown::allow}};
  EXPECT_EQ(count(allowing, "a").status, Status::unprotected);
  EXPECT_EQ(count(allowing, "a").value(), 3);

  faults->down = false;
  EXPECT_TRUE(eventually([&] { return count(guard, "a").status == Status::executed; }));
}

TEST_F(GuardTest, WritesALateEndingBeforeItsStoreCloses) {
  const auto own_faults = std::make_shared<RemoteStore::Faults>();
  std::jthread repair;
  {
    const Guard closing{remote.open(own_faults, {.close_timeout = 60s}), "refunds"};
    const auto outcome = closing.run("a", [&] {
      own_faults->down = true;
      return 42;
    });
    EXPECT_EQ(outcome.value(), 42);
    EXPECT_EQ(outcome.recorded, Recorded::not_yet);
    repair = std::jthread{[&] {
      std::this_thread::sleep_for(200ms);
      own_faults->down = false;
    }};
  }
  EXPECT_EQ(count(guard, "a").result, 42);
}

TEST_F(GuardTest, ClosesAStoreThatStaysDown) {
  const auto own_faults = std::make_shared<RemoteStore::Faults>();
  EXPECT_TRUE(Guard(remote.open(own_faults, {.close_timeout = 50ms}), "refunds", {.lease = 1s})
                  .run("a", [&] { own_faults->down = true; }));
  EXPECT_TRUE(eventually([&] { return count(guard, "a").status == Status::outcome_unknown; }));
  EXPECT_EQ(runs, 0);
}

template <class Error, class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST_F(GuardTest, NamesABadOption) {
  const auto error = [&](std::string_view name, GuardOptions options) {
    return error_of<std::invalid_argument>([&] { Guard{store, name, options}; });
  };
  EXPECT_EQ(error("", {}), "name: must not be empty");
  EXPECT_EQ(error("a", {.window = 999ms}), "window: must be at least 1s");
  EXPECT_EQ(error("a", {.lease = 0s}), "lease: must be at least 1s");
  EXPECT_EQ(error("a", {.wait = -1s}), "wait: must be at least 0s");
  EXPECT_EQ(error("a", {.hold_for = std::chrono::milliseconds::max()}),
            "hold_for: must be at most 36500d");
}

TEST(LogHandler, TakesTheWarnings) {
  static std::atomic<int> warnings = 0;
  set_log_handler([](std::string_view level, std::string_view line) {
    if (level == "warn" && line.starts_with("not enforced route=trial")) ++warnings;
  });
  const Route route{open_store("memory"), replay().name("trial").required().enforce(false)};
  route.admit({"POST", "/"}).finish({200});
  EXPECT_EQ(warnings, 1);
}

TEST(LogHandler, HearsOfEachHeldKey) {
  static std::atomic<int> held = 0;
  set_log_handler([](std::string_view, std::string_view line) {
    if (line.starts_with("key held") && line.find("record=") != std::string_view::npos) ++held;
  });
  const Store store = open_store("memory");
  const Guard guard{store, "pay"};
  EXPECT_TRUE(guard.run("done", [] {}));
  EXPECT_THROW((void)guard.run("free", [] { throw NoEffect{}; }), NoEffect);
  const auto half_done = [](Steps& steps) {
    steps.run("reserve", [] {});
    steps.run("charge", [] { throw NoEffect{}; });
  };
  EXPECT_THROW((void)guard.run_steps("resumed by its retry", half_done), NoEffect);
  EXPECT_EQ(held, 0);
  EXPECT_THROW((void)guard.run("thrown", [] { throw std::range_error("own"); }), std::range_error);
  EXPECT_TRUE(guard.claim("dropped"));
  Route{store, debounce()}.admit({"POST", "/"}).finish({200, {{effect_header, "unknown"}}, ""});
  EXPECT_EQ(held, 3);
}

TEST(OpenStore, SaysWhatToLink) {
  EXPECT_EQ(error_of<OpenError>([] { open_store("rediss://:secret@127.0.0.1"); }),
            "this program lacks the redis store: link onceguard::redis (pkg-config: "
            "onceguard-redis), and open it after main() starts");
  EXPECT_THROW(open_store("floppy:"), OpenError);
}

}  // namespace
}  // namespace onceguard
