#include "base/text.hpp"
#include "redis/groups.hpp"
#include "support/captured_log.hpp"

namespace onceguard::test {
namespace {

using core::Command;
using core::Reply;

// Submits from within a callback, so that all commands fall into one turn of the store's loop.
std::vector<std::string> run_in_one_turn(StoreClient& store, const std::vector<Command>& commands) {
  std::promise<std::vector<std::future<Reply>>> started;
  store.backend().shared().submit(read_of("any"), [&](const Reply&) {
    std::vector<std::future<Reply>> replies;
    replies.reserve(commands.size());
    for (const Command& command : commands) replies.push_back(store.start(command));
    started.set_value(std::move(replies));
  });
  std::vector<std::string> statuses;
  for (auto& reply : started.get_future().get()) statuses.push_back(status_of(reply.get()));
  return statuses;
}

TEST(Redis, KeysLieUnderThePrefixInTheDatabase) {
  const RedisServer server;
  StoreClient{server.url() + patient}.run(insert_of("a", "1"));
  StoreClient{server.url() + "/2" + patient + "&prefix=shop:"}.run(insert_of("b", "2"));
  EXPECT_EQ(server.cli({"KEYS", "*"}), "repeat_submit::a");
  EXPECT_EQ(server.cli({"-n", "2", "KEYS", "*"}), "shop:b");
}

TEST(Redis, TheSwapsOfATurnShareScriptCalls) {
  const RedisServer server;
  StoreClient store{server.url() + patient};
  store.fill("k", 200, "old");
  std::vector<Command> swaps;
  std::vector<std::string> expected;
  for (int i = 0; i < 200; ++i) {
    swaps.push_back(swap_of(concat({"k", std::to_string(i)}), i % 3 == 0 ? "no" : "old", "new"));
    expected.emplace_back(i % 3 == 0 ? "found" : "applied");
  }
  EXPECT_EQ(run_in_one_turn(store, swaps), expected);
  EXPECT_EQ(calls_of(server, "mget"), 2);
}

// Like Aliyun's proxy, this server says cluster_enabled:1, and has every slot.
TEST(Redis, ShardsBehindOneAddressGetOneScriptForEachKey) {
  const RedisServer server{{"cluster-enabled yes"}};
  server.cli({"CLUSTER", "ADDSLOTSRANGE", "0", "16383"});
  StoreClient store{server.url() + patient};
  ASSERT_TRUE(becomes_writable(store));
  store.fill("k", 200, "old");
  std::vector<Command> swaps;
  swaps.reserve(200);
  for (int i = 0; i < 200; ++i) swaps.push_back(swap_of("k" + std::to_string(i), "old", "new"));
  EXPECT_EQ(run_in_one_turn(store, swaps), std::vector<std::string>(200, "applied"));
  EXPECT_EQ(run_in_one_turn(store, swaps), std::vector<std::string>(200, "found"));
  EXPECT_SAYS(server.cli({"INFO", "errorstats"}), "CROSSSLOT:count=2\r");
}

TEST(Redis, ARenewalWaitsForOnePageOfListingsAtMost) {
  const RedisServer server;
  StoreClient store{server.url() + patient};
  store.fill("k", 2000, "running");
  core::Store& shared = store.backend().shared();
  std::atomic<int> pages{0};
  std::promise<int> pages_before;
  const auto renew = [&] {
    shared.submit(swap_of("k0", "running", "running"),
                  [&](const Reply&) { pages_before.set_value(pages); });
  };
  shared.submit(read_of("any"), [&](const Reply&) {
    for (int i = 0; i < 20; ++i) {
      shared.scan({.effort = 10'000}, [&](const core::ScanPage& page) {
        EXPECT_LT(page.entries.size(), 500U);
        if (++pages == 1) renew();
      });
    }
  });
  EXPECT_LE(pages_before.get_future().get(), 2);
  EXPECT_TRUE(eventually([&] { return pages == 20; }));
}

TEST(Redis, AKeyTwiceInOneTurnSeesItsOwnWrite) {
  const RedisServer server;
  StoreClient store{server.url() + patient};
  store.run(insert_of("k", "a"));
  EXPECT_EQ(run_in_one_turn(
                store, {swap_of("k", "a", "b"), swap_of("k", "a", "c"), swap_of("k", "b", "d")}),
            (std::vector<std::string>{"applied", "found", "applied"}));
  EXPECT_EQ(store.value_of("k"), "d");
}

TEST(Redis, AWriteRefusedHalfwayFailsAlone) {
  const RedisServer server;
  StoreClient store{server.url() + patient};
  store.fill("k", 3, "old");
  server.cli({"ACL", "SETUSER", "default", "-del"});
  const auto statuses = run_in_one_turn(
      store, {swap_of("k0", "old", "new"), swap_of("k1", "old", ""), swap_of("k2", "old", "new")});
  EXPECT_EQ(statuses[0], "applied");
  EXPECT_SAYS(statuses[1], "unavailable");
  EXPECT_EQ(statuses[2], "applied");
  EXPECT_EQ(store.value_of("k1"), "old");
}

TEST(Redis, ForgottenScriptsAreSentAgainAndRunOnce) {
  const RedisServer server;
  StoreClient store{server.url() + patient};
  EXPECT_EQ(store.run(increment_of("n")).number, 1);
  server.cli({"SCRIPT", "FLUSH"});
  EXPECT_EQ(store.run(increment_of("n")).number, 2);
}

TEST(Redis, AFullServerRefusesNewKeysAndServesTheOld) {
  const RedisServer server;
  StoreClient store{server.url() + patient};
  store.run(insert_of("old", "running"));
  store.fill("k", 3, "running");
  server.cli({"CONFIG", "SET", "maxmemory", "1"});

  const Reply refusal = store.run(insert_of("new", "running"));
  EXPECT_SAYS(status_of(refusal), "unavailable");
  EXPECT_SAYS(refusal.error, "OOM");
  EXPECT_TRUE(refusal.full);
  EXPECT_SAYS(status_of(store.run(increment_of("count"))), "unavailable");
  EXPECT_EQ(store.run(insert_of("old", "again")).value, "running");
  EXPECT_EQ(status_of(store.run(swap_of("old", "running", "done"))), "applied");
  EXPECT_EQ(store.value_of("old"), "done");
  EXPECT_EQ(run_in_one_turn(store, {swap_of("k0", "running", "done"), swap_of("k1", "running", ""),
                                    swap_of("k2", "running", "done")}),
            std::vector<std::string>(3, "applied"));

  server.cli({"CONFIG", "SET", "maxmemory", "0"});
  EXPECT_EQ(status_of(store.run(insert_of("new", "running"))), "applied");
}

TEST(Redis, RefusedWritesAreUnavailableNotUncertain) {
  const RedisServer server;
  const RedisServer other;
  StoreClient store{server.url() + patient};
  store.run(insert_of("old", "running"));
  server.cli({"CONFIG", "SET", "min-replicas-to-write", "1"});
  EXPECT_SAYS(status_of(store.run(insert_of("new", "x"))), "unavailable");
  EXPECT_SAYS(status_of(store.run(swap_of("old", "running", "done"))), "unavailable");
  EXPECT_EQ(store.run(insert_of("old", "again")).value, "running");

  server.cli({"CONFIG", "SET", "min-replicas-to-write", "0"});
  server.cli({"REPLICAOF", "127.0.0.1", std::to_string(other.port())});
  EXPECT_SAYS(status_of(store.run(insert_of("new", "x"))), "unavailable");
  EXPECT_SAYS(status_of(store.run(read_of("old"))), "is a replica");
  server.cli({"REPLICAOF", "NO", "ONE"});
  EXPECT_TRUE(becomes_writable(store));
}

TEST(Redis, AServerThatIsDownIsUnavailableUntilItReturns) {
  RedisServer server;
  server.kill();
  StoreClient store{server.url() + patient};
  EXPECT_SAYS(status_of(store.run(insert_of("k", "x"))), "unavailable: Redis at 127.0.0.1:");
  EXPECT_NE(store.scan({}).error, "");
  for (int round = 0; round < 2; ++round) {
    server.start();
    EXPECT_TRUE(becomes_writable(store));
    EXPECT_EQ(store.run(increment_of("n")).number, 1);
    server.kill();
  }
}

TEST(Redis, AFrozenServerMakesOnlySentCommandsUncertain) {
  const RedisServer server;
  StoreClient store{server.url() + "?timeout=500ms"};
  ASSERT_TRUE(becomes_writable(store));
  server.cli({"MSET", "repeat_submit::a", "1", "repeat_submit::b", "2"});
  server.freeze();
  EXPECT_SAYS(status_of(store.run(insert_of("a", "x"))), "uncertain");
  EXPECT_TRUE(eventually([&] { return store.run(read_of("a")).error.starts_with("Redis at"); }));
  EXPECT_SAYS(status_of(store.run(insert_of("unsent", "x"))), "unavailable");
  server.thaw();
  ASSERT_TRUE(becomes_writable(store));
  EXPECT_EQ(store.value_of("b"), "2");
  EXPECT_EQ(server.cli({"EXISTS", "repeat_submit::unsent"}), "0");
}

TEST(Redis, CommandsWaitForTheFirstConnection) {
  const RedisServer server;
  server.freeze();
  StoreClient patient_store{server.url() + patient};
  std::future<Reply> waiting = patient_store.start(insert_of("early", "x"));
  StoreClient hasty_store{server.url() + "?timeout=100ms"};
  EXPECT_SAYS(status_of(hasty_store.run(insert_of("late", "x"))), "unavailable");
  server.thaw();
  EXPECT_EQ(status_of(waiting.get()), "applied");
  EXPECT_EQ(server.cli({"EXISTS", "repeat_submit::late"}), "0");
}

TEST(Redis, LogsInAndSaysWhenItCannot) {
  const CapturedLog log;
  const RedisServer server{
      {"requirepass p@ss:/?#%word", "user app on >s3cret ~* +@all -@dangerous"}};
  const auto status_with = [&](std::string_view login) {
    StoreClient store{concat({"redis://", login, server.address(), patient})};
    return status_of(store.run(increment_of("n")));
  };
  EXPECT_EQ(status_with(":p@ss:/?#%25word@"), "applied");
  EXPECT_EQ(status_with("app:s3cret@"), "applied");
  EXPECT_SAYS(status_with(""), "wants a password");
  EXPECT_SAYS(status_with(":hunter2@"), "the password was refused");
  EXPECT_SAYS(status_with("app:hunter2@"), "the user or password was refused");
  EXPECT_EQ(log.count("password was refused"), 2U);
  EXPECT_EQ(log.count("hunter2"), 0U);
}

TEST(Redis, NeverWritesToAnotherDatabaseThanTheUrlNames) {
  const RedisServer server;
  StoreClient store{server.url() + "/99" + patient};
  EXPECT_SAYS(status_of(store.run(insert_of("k", "x"))), "the database was refused");
  EXPECT_EQ(server.cli({"DBSIZE"}), "0");
}

TEST(Redis, AServerThatMayForgetRefusesOnlyWhatNeedsDurability) {
  const CapturedLog log;
  const RedisServer cache{{"maxmemory 1gb", "maxmemory-policy volatile-lru"}};
  StoreClient store{cache.url() + patient};
  EXPECT_EQ(status_of(store.run(claim_of("brief", "x"))), "applied");
  EXPECT_EQ(log.count("Redis"), 0U);

  const auto lasting = [](core::Command command) {
    command.needs_durability = true;
    return command;
  };
  EXPECT_SAYS(status_of(store.run(lasting(claim_of("k", "x")))),
              "no append-only file, and it evicts by volatile-lru");
  EXPECT_EQ(store.run(lasting(claim_of("brief", "y"))).value, "x");
  core::Command takeover = lasting(claim_of("brief", "y"));
  takeover.kind = core::Command::Kind::swap;
  takeover.expected = "x";
  EXPECT_SAYS(status_of(store.run(takeover)), "unavailable");
  EXPECT_EQ(cache.cli({"MGET", "repeat_submit::k", "repeat_submit::brief"}), "\nx");
}

TEST(Redis, AScanPassesOverKeysOfOtherTypes) {
  const RedisServer server;
  server.cli({"LPUSH", "repeat_submit::list", "x"});
  StoreClient store{server.url() + patient};
  store.run(insert_of("mine", "x"));
  EXPECT_EQ(store.list("").size(), 1U);
}

int make_certificate(const std::string& cert, const std::string& key, const std::string& name) {
  return Process({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                  "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=" + name, "-keyout",
                  key, "-out", cert})
      .wait();
}

// As Azure's OSS clustering does.
TEST(Redis, ANodeThatAnnouncesItsAddressMayHaveTheCertificateOfTheUrlsHost) {
  const TempDir dir;
  const std::string cert = dir / "cert.pem";
  const std::string key = dir / "key.pem";
  ASSERT_EQ(make_certificate(cert, key, "DNS:localhost"), 0);
  const std::string port = std::to_string(free_port());
  const RedisServer server{{"tls-port " + port, "tls-cert-file " + cert, "tls-key-file " + key,
                            "tls-ca-cert-file " + cert, "tls-auth-clients no", "tls-cluster yes",
                            "cluster-enabled yes", "cluster-announce-ip 127.0.0.1"}};
  server.cli({"CLUSTER", "ADDSLOTSRANGE", "0", "16383"});
  const auto url = [&](std::string_view host) {
    return concat({"rediss+cluster://", host, ":", port, patient});
  };
  StoreClient named{url("localhost") + "&tls_ca=" + cert};
  EXPECT_TRUE(becomes_writable(named));
  StoreClient unnamed{url("127.0.0.1") + "&tls_ca=" + cert};
  EXPECT_SAYS(status_of(unnamed.run(increment_of("n"))), "IP address mismatch");
  StoreClient untrusted{url("localhost")};
  EXPECT_SAYS(status_of(untrusted.run(increment_of("n"))), "certificate");
}

TEST(Redis, TlsChecksCertificatesBothWays) {
  const TempDir dir;
  const std::string cert = dir / "cert.pem";
  const std::string key = dir / "key.pem";
  ASSERT_EQ(make_certificate(cert, key, "IP:127.0.0.1"), 0);
  const std::string port = std::to_string(free_port());
  const RedisServer server{{"tls-port " + port, "tls-cert-file " + cert, "tls-key-file " + key,
                            "tls-ca-cert-file " + cert}};
  const std::string identity = concat({"&tls_cert=", cert, "&tls_key=", key});
  const auto status_with = [&](std::string_view host, std::string_view settings) {
    StoreClient store{concat({"rediss://", host, ":", port, patient, settings})};
    return status_of(store.run(increment_of("n")));
  };
  EXPECT_EQ(status_with("127.0.0.1", identity + "&tls_ca=" + cert), "applied");
  EXPECT_EQ(status_with("127.0.0.1", identity + "&tls_verify=false"), "applied");
  EXPECT_SAYS(status_with("127.0.0.1", identity), "certificate");
  EXPECT_SAYS(status_with("localhost", identity + "&tls_ca=" + cert), "unavailable");
  EXPECT_SAYS(status_with("127.0.0.1", "&tls_ca=" + cert), "unavailable");
  EXPECT_EQ(server.cli({"GET", "repeat_submit::n"}), "2");
}

}  // namespace
}  // namespace onceguard::test
