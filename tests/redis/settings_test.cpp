#include "stores/redis/settings.hpp"

#include "stores/contract.hpp"
#include "stores/redis/slots.hpp"

namespace onceguard::stores::redis {
namespace {

using namespace std::chrono_literals;
using net::Endpoint;

TEST(RedisUrl, HasDefaults) {
  const Settings settings = parse_settings("redis://cache/");
  EXPECT_EQ(settings.hosts, (std::vector<Endpoint>{{"cache", 6379}}));
  EXPECT_EQ(settings.prefix, "repeat_submit::");
  EXPECT_LT(settings.timeout, 2s);
  EXPECT_FALSE(settings.tls);
}

TEST(RedisUrl, GivesEverySetting) {
  const Settings settings = parse_settings(
      "REDISS+Sentinel://app:p@ss/w%25rd@a,[::1]:7/shop/2?prefix=x%26&timeout=3s&replicas=2"
      "&tls_verify=false&sentinel_user=eye&sentinel_password=s%40&sentinel_tls=false");
  EXPECT_EQ(settings.layout, Layout::sentinel);
  EXPECT_EQ(settings.hosts, (std::vector<Endpoint>{{"a", 26379}, {"::1", 7}}));
  EXPECT_EQ(settings.login.user, "app");
  EXPECT_EQ(settings.login.password, "p@ss/w%rd");
  EXPECT_EQ(settings.master_name, "shop");
  EXPECT_EQ(settings.database, 2U);
  EXPECT_EQ(settings.prefix, "x&");
  EXPECT_EQ(settings.timeout, 3s);
  EXPECT_EQ(settings.replicas, 2U);
  EXPECT_TRUE(settings.tls && !settings.tls->verify);
  EXPECT_EQ(settings.sentinel_login.password, "s@");
  EXPECT_FALSE(settings.sentinel_tls);
}

TEST(RedisUrl, NamesWhatIsWrongAndNoPassword) {
  const std::pair<const char*, const char*> cases[] = {
      {"redis://:hunter2@a,b", "several hosts"},
      {"redis://app:hunter2", "name:port"},
      {"redis://:hunter2@a/first", "database must be a number"},
      {"redis+cluster://:hunter2@a/1", "database 0 only"},
      {"redis+sentinel://:hunter2@a", "must name the master"},
      {"redis://:hunter2@a?timeout=1ms", "timeout must be at least"},
      {"redis://:hunter2@a?tls_ca=ca.pem", "unknown setting 'tls_ca'"},
      {"rediss://:hunter2@a?tls_cert=me.pem", "given together"},
      {"rediss://:hunter2@a?tls_ca=/missing.pem", "/missing.pem"},
  };
  for (const auto& [url, cause] : cases) {
    const std::string error = test::open_error_of(url);
    EXPECT_SAYS(error, cause);
    EXPECT_EQ(error.find("hunter2"), std::string::npos);
  }
}

TEST(RedisSlots, FollowHashTags) {
  EXPECT_EQ(slot_of("123456789"), 0x31C3U);
  EXPECT_EQ(slot_of("a{123456789}b{c}"), 0x31C3U);
  EXPECT_EQ(slot_of("a{{b}}"), slot_of("{b"));
  EXPECT_NE(slot_of("a{}{123456789}"), 0x31C3U);
}

TEST(RedisSlots, RedirectionsNameANode) {
  const auto target = [](std::string_view error) {
    const auto range = parse_redirection(error, {"self", 1});
    return range ? net::to_string(range->primary) : "none";
  };
  EXPECT_EQ(target("MOVED 7 10.0.0.2:6380"), "10.0.0.2:6380");
  EXPECT_EQ(target("ASK 7 ::1:6380"), "[::1]:6380");
  EXPECT_EQ(target("MOVED 7 :6380"), "self:6380");
  EXPECT_EQ(target("MOVED 16384 a:1"), "none");
  EXPECT_EQ(target("TRYAGAIN Multiple keys request during rehashing of slot"), "none");
}

}  // namespace
}  // namespace onceguard::stores::redis
