#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "base/text.hpp"
#include "stores/server_flavours.hpp"

namespace onceguard::test {
namespace {

using namespace std::chrono_literals;
using core::Reply;

template <class Server>
std::string contract_url() {
  return concat({the<Server>().url(), "?timeout=30s"});
}

INSTANTIATE_TEST_SUITE_P(Servers, StoreContract,
                         testing::Values(StoreUnderTest{"postgres", contract_url<PostgresServer>},
                                         StoreUnderTest{"mysql", contract_url<MariadbServer>}));

std::string replaced(std::string text, std::string_view old, std::string_view with) {
  for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size())) {
    text.replace(at, old.size(), with);
  }
  return text;
}

class ServerStore : public testing::TestWithParam<Flavour> {
 protected:
  std::string execute(const char* statements) {
    return server.execute(replaced(statements, "$T", table));
  }
  std::string url_with(std::string_view settings) {
    return concat({server.url(), "?table=", table, "&", settings});
  }

  SqlServer& server = GetParam().server();
  std::string table = new_table_name();
  std::string patient_url = url_with("timeout=30s");
  std::string hasty_url = url_with("timeout=1s");
};

INSTANTIATE_TEST_SUITE_P(Servers, ServerStore, testing::Values(postgres, mysql),
                         testing::PrintToStringParamName());

TEST(ServerUrl, ABadOneIsExplainedWithoutItsPassword) {
  const auto error_of = [](std::string_view rest) {
    std::string error = open_error_of(concat({"postgresql://me:secret@127.0.0.1:1", rest}));
    EXPECT_EQ(error.find("secret"), std::string::npos);
    return error;
  };
  EXPECT_SAYS(error_of(""), "names no database");
  EXPECT_SAYS(error_of("x/db"), "a host must be");
  EXPECT_SAYS(error_of("/db?table=a;drop"), "table must be");
  EXPECT_SAYS(error_of("/db?table=.a"), "table must be");
  EXPECT_SAYS(error_of("/db?pool=0"), "pool must be");
  EXPECT_SAYS(error_of("/db?timeout=1ms"), "timeout must be");
  EXPECT_SAYS(error_of("/db?sslmode=yes"), "sslmode must be");
  EXPECT_SAYS(error_of("/db?sslmode=disable&tls=true"), "contradicts");
  EXPECT_SAYS(error_of("/db?tls=false&tls_ca=ca.pem"), "contradicts");
  EXPECT_SAYS(error_of("/db?tls_cert=me.pem"), "given together");
  EXPECT_SAYS(error_of("/db?tls_ca=/no/such.pem"), "tls_ca: cannot read");
  EXPECT_SAYS(open_error_of("mariadb://127.0.0.1:1/db?sslmode=require"), "unknown setting");
}

TEST_P(ServerStore, AVersion1TableOpensWhole) {
  execute(GetParam().version_1);
  StoreClient store{patient_url};
  EXPECT_EQ(store.value_of("live"), std::string("a\0\xff", 3));
  EXPECT_EQ(store.value_of("expired"), "");
  EXPECT_EQ(store.value_of("deleted"), "");
  const auto listed = store.list("");
  ASSERT_EQ(listed.size(), 1U);
  const auto now = store.run({.kind = core::Command::Kind::clock}).number;
  EXPECT_LT(std::abs(now + listed.at("live").time_left.count() - 7'000'000'000'000), 60'000);

  const std::string pinned = execute(GetParam().describe);
  table += "_new";
  StoreClient{url_with("timeout=30s")}.value_of("key");
  EXPECT_EQ(execute(GetParam().describe), pinned);
}

TEST_P(ServerStore, AForeignOrNewerTableIsRefusedAndLeftAlone) {
  execute(GetParam().version_1);
  execute(GetParam().mark_as_version_2);
  StoreClient store{hasty_url};
  EXPECT_TRUE(refuses_at_once(store, "has onceguard schema 2"));
  EXPECT_EQ(execute("SELECT count(*) FROM $T"), "3");

  table += "_foreign";
  execute("CREATE TABLE $T (id int)");
  StoreClient other{url_with("timeout=1s")};
  EXPECT_TRUE(refuses_at_once(other, "is not onceguard's"));
}

TEST_P(ServerStore, RacingCreatorsAgreeOnOneTable) {
  std::vector<StoreClient> stores;
  stores.reserve(6);
  for (int i = 0; i < 6; ++i) stores.emplace_back(patient_url);
  std::int64_t expected = 0;
  for (StoreClient& store : stores) EXPECT_EQ(store.run(increment_of("count")).number, ++expected);
}

TEST_P(ServerStore, ATableMayBeInAnotherSchema) {
  execute("CREATE SCHEMA $T");
  StoreClient store{concat({server.url(), "?timeout=30s&table=", table, ".order"})};
  store.fill("short", 1, "value", 1ms);
  store.fill("key", 1, "value");
  EXPECT_TRUE(eventually([&] { return execute("SELECT count(*) FROM $T.order") == "1"; }));
}

TEST_P(ServerStore, FourPrivilegesAreEnoughAndAWrongPasswordIsNamed) {
  execute(GetParam().version_1);
  execute(GetParam().create_user);
  const auto as_user = [&](const std::string& url, std::string_view password) {
    return concat({url.substr(0, url.find("//") + 2), table, ":", password,
                   std::string_view{url}.substr(url.find('@'))});
  };
  StoreClient store{as_user(patient_url, "p%40ss/w:rd?")};
  EXPECT_EQ(status_of(store.run(insert_of("key", "value"))), "applied");
  EXPECT_TRUE(eventually([&] { return execute("SELECT count(*) FROM $T") == "2"; }));
  StoreClient stranger{as_user(hasty_url, "wrong")};
  EXPECT_TRUE(refuses_at_once(stranger, GetParam().wrong_password));
}

TEST_P(ServerStore, ExpiredRowsAreRemoved) {
  StoreClient store{patient_url};
  store.fill("long", 10, "value");
  store.fill("short", 2500, "value", 100ms);
  store.run(swap_of("long0", "value", ""));
  store.run(swap_of("absent", "value", "other"));
  EXPECT_TRUE(eventually([&] { return execute("SELECT count(*) FROM $T") == "9"; }));
  EXPECT_EQ(store.list("").size(), 9U);
}

TEST_P(ServerStore, ARefusedCommandDoesNotSpoilItsBatch) {
  execute(GetParam().version_1);
  execute("ALTER TABLE $T ADD CONSTRAINT $T CHECK (value <> 'bad')");
  StoreClient store{patient_url + "&pool=1"};
  const auto replies = store.run_all({insert_of("a", "good"), insert_of("b", "bad"),
                                      insert_of(std::string(513, 'k'), "good"), increment_of("c")});
  EXPECT_EQ(status_of(replies[0]), "applied");
  EXPECT_SAYS(status_of(replies[1]), "unavailable");
  EXPECT_SAYS(status_of(replies[2]), "unavailable: the key is too long");
  EXPECT_EQ(replies[3].number, 1);
  EXPECT_EQ(store.value_of("b"), "");
}

TEST_P(ServerStore, AKeyThatAlreadyHoldsTheValueIsNotTakenForANewOne) {
  execute(GetParam().version_1);
  StoreClient store{patient_url + "&pool=1"};
  for (int round = 0; round < 20; ++round) {
    const std::string key = std::to_string(round);
    const auto replies =
        store.run_all({increment_of("count" + key), insert_of(key, "same"), insert_of(key, "same"),
                       insert_of(std::to_string(round + 1), "same"), swap_of("deleted", "a", "b")});
    EXPECT_EQ(status_of(replies[1]), round == 0 ? "applied" : "found");
    EXPECT_EQ(status_of(replies[2]), "found");
    EXPECT_EQ(status_of(replies[3]), "applied");
  }
  EXPECT_EQ(status_of(store.run(insert_of("0", "same"))), "found");
  EXPECT_EQ(status_of(store.run(insert_of("expired", "b"))), "applied");
  EXPECT_EQ(store.value_of("expired"), "b");
}

TEST_P(ServerStore, ALifetimeBeginsAfterTheWaitForLocks) {
  execute(GetParam().version_1);
  execute(GetParam().delay_inserts);
  StoreClient store{patient_url};
  const auto before = store.run({.kind = core::Command::Kind::clock}).number;
  EXPECT_EQ(status_of(store.run(insert_of("key", "value"))), "applied");
  EXPECT_GE(std::stoll(execute("SELECT expires_at FROM $T WHERE record_key = 'key'")),
            before + 490 + an_hour.count());
}

TEST_P(ServerStore, TheServersErrorForAFullDiskIsToldApart) {
  execute(GetParam().version_1);
  execute(GetParam().report_full);
  StoreClient store{patient_url};
  store.run(insert_of("key", "running"));
  const Reply refusal = store.run(swap_of("key", "running", std::string(1000, 'x')));
  EXPECT_SAYS(status_of(refusal), "unavailable");
  EXPECT_TRUE(refusal.full);
  EXPECT_EQ(status_of(store.run(swap_of("key", "running", "done"))), "applied");
}

TEST(MysqlStore, AValueOverThePacketLimitNeverRan) {
  StoreClient store{contract_url<MariadbServer>()};
  EXPECT_SAYS(status_of(store.run(insert_of("huge", std::string(9 << 20, 'x')))),
              "unavailable: a value is too large");
  EXPECT_EQ(store.value_of("huge"), "");
}

TEST_P(ServerStore, ARestartWhileIdleFailsNothing) {
  StoreClient store{patient_url};
  store.fill("key", 100, "value");
  server.restart();
  for (int i = 1; i <= 10; ++i) EXPECT_EQ(store.run(increment_of("count")).number, i);
  EXPECT_EQ(store.list("key").size(), 100U);
}

TEST_P(ServerStore, AFirstCommandWaitsForTheServer) {
  server.stop();
  StoreClient store{url_with("timeout=2m")};
  auto reply = store.start(insert_of("key", "value"));
  server.start();
  EXPECT_EQ(status_of(reply.get()), "applied");
}

TEST_P(ServerStore, AStoppedOrFrozenServerIsUnavailableAndNothingRunsLater) {
  StoreClient store{hasty_url};
  for (const bool frozen : {false, true}) {
    ASSERT_TRUE(is_up(store));
    frozen ? server.freeze() : server.stop();
    for (const Reply& reply : store.run_all({20, increment_of("count")})) {
      EXPECT_SAYS(status_of(reply), "unavailable");
    }
    EXPECT_NE(store.scan({}).error, "");
    EXPECT_TRUE(refuses_at_once(store));
    frozen ? server.thaw() : server.start();
    ASSERT_TRUE(is_up(store));
    EXPECT_EQ(StoreClient{patient_url}.value_of("count"), "");
  }
}

TEST_P(ServerStore, ACommitWithoutAnAnswerIsUncertainAndIsNotSentAgain) {
  execute(GetParam().version_1);
  execute(GetParam().delay_writes);
  StoreClient store{patient_url};
  store.run(insert_of("key", "fast"));
  auto reply = store.start(swap_of("key", "fast", "slow"));
  ASSERT_TRUE(eventually([&] { return execute(GetParam().count_delayed) == "1"; }));
  server.restart();
  EXPECT_SAYS(status_of(reply.get()), "uncertain");
  EXPECT_EQ(store.value_of("key"), "fast");

  StoreClient hasty{url_with("timeout=3s")};
  ASSERT_TRUE(is_up(hasty));
  reply = hasty.start(swap_of("key", "fast", "slow"));
  ASSERT_TRUE(eventually([&] { return execute(GetParam().count_delayed) == "1"; }));
  server.freeze();
  EXPECT_SAYS(status_of(reply.get()), "uncertain");
  server.restart();
}

TEST_P(ServerStore, ACounterIsExactThroughRestarts) {
  StoreClient store{hasty_url};
  std::atomic<bool> done{false};
  std::atomic<long> applied{0};
  long uncertain = 0;
  std::thread load{[&] {
    while (!done) {
      for (const Reply& reply : store.run_all({10, increment_of("count")})) {
        if (reply.status == Reply::Status::applied) ++applied;
        if (reply.status == Reply::Status::uncertain) ++uncertain;
      }
    }
  }};
  for (int restarts = 0; restarts < 4; ++restarts) {
    if (restarts > 0) server.restart();
    EXPECT_TRUE(eventually([&, goal = applied + 200] { return applied > goal; }));
  }
  done = true;
  load.join();
  const long count = std::stol(StoreClient{patient_url}.value_of("count"));
  EXPECT_GE(count, applied);
  EXPECT_LE(count, applied + uncertain);
}

TEST_P(ServerStore, OnlyAHostThatTakesWritesIsUsed) {
  const std::string dead_first = concat({"@127.0.0.1:", std::to_string(free_port()), ","});
  StoreClient{replaced(patient_url, "@", dead_first) + "&pool=1"}.fill("key", 1, "value");
  server.stop();
  server.start({GetParam().stop_writes});
  StoreClient store{hasty_url};
  EXPECT_TRUE(refuses_at_once(store, "read-only"));
  server.restart();
  EXPECT_TRUE(is_up(store));
}

TEST_P(ServerStore, TlsIsRequiredAndVerified) {
  const std::string certificate = server.folder() / "server.pem";
  const std::string key = server.folder() / "server.key";
  ASSERT_EQ(Process({"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
                     "/CN=localhost", "-out", certificate, "-keyout", key})
                .wait(),
            0);
  struct stat folder {};
  stat(server.folder().path().c_str(), &folder);
  ASSERT_EQ(chown(key.c_str(), folder.st_uid, folder.st_gid), 0);
  const auto by_name = [](const std::string& url) {
    return replaced(url, "127.0.0.1", "localhost");
  };
  {
    StoreClient insisting{hasty_url + "&tls_verify=false"};
    EXPECT_TRUE(refuses_at_once(insisting, "does not support"));
  }

  const auto& options = GetParam().tls_options;
  server.stop();
  server.start({options[0], options[1] + certificate, options[2] + key});
  StoreClient{by_name(concat({patient_url, "&tls_ca=", certificate}))}.fill("key", 1, "value");
  EXPECT_EQ(StoreClient{patient_url + "&tls_verify=false"}.value_of("key0"), "value");
  StoreClient unknown_issuer{by_name(hasty_url + "&tls=true")};
  EXPECT_TRUE(refuses_at_once(unknown_issuer, "certificate"));
  StoreClient unknown_local_issuer{hasty_url + "&tls=true"};
  EXPECT_TRUE(refuses_at_once(unknown_local_issuer, "certificate"));
  // The same address. Spelled in full, MariaDB's client checks no name there since 3.4.
  StoreClient wrong_name{
      concat({replaced(hasty_url, "127.0.0.1", "127.1"), "&tls_ca=", certificate})};
  EXPECT_TRUE(eventually([&] {
    const std::string error = wrong_name.start(read_of("probe")).get().error;
    return error.find("certificate") != std::string::npos ||
           error.ends_with("Hostname verification failed");
  }));
  EXPECT_TRUE(refuses_at_once(wrong_name));
  server.stop();
}

}  // namespace
}  // namespace onceguard::test
