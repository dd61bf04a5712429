#include <gtest/gtest.h>

#include <set>

#include "identity/sample.hpp"

namespace onceguard::test {
namespace {

using namespace formats;
using namespace http;
using namespace identity;
using namespace policy;

std::shared_ptr<const Rules> business(Words key, std::optional<std::string> match = {}) {
  return rules_of(
      {.match = std::move(match), .name = "n", .mode = Mode::business, .key = std::move(key)});
}

std::string id_for_key(std::string key) {
  return id_with_values(*business({"ip"}), Words{std::move(key)}, {});
}

TEST(Key, IdempotencyKeyIsQuotedOrBare) {
  const auto rules = business({"header:Idempotency-Key"});
  const auto id = [&](std::string_view key) {
    return id_of(*rules, Sample{}.with("idempotency-key", key));
  };
  EXPECT_EQ(id("a b"), id_for_key("a b"));
  EXPECT_EQ(id("\"a b\";v=1"), id_for_key("a b"));
  EXPECT_EQ(id(R"("a\"\\")"), id_for_key(R"(a"\)"));
  EXPECT_NE(id("A b"), id("a b"));
  EXPECT_EQ(id(std::string(255, 'k')), id_for_key(std::string(255, 'k')));
  EXPECT_EQ(id(std::string(256, 'k')), "key_invalid");
  for (const char* bad : {"", " ", "\"\"", "\"a", "\"a\"b", R"("a\n")", "\"é\"", R"("a\")"}) {
    EXPECT_EQ(id(bad), "key_invalid") << bad;
  }
  const Sample once = Sample{}.with("Idempotency-Key", "a");
  EXPECT_EQ(id_of(*rules, once.with("Idempotency-Key", "\"a\"")), id_for_key("a"));
  EXPECT_EQ(id_of(*rules, once.with("Idempotency-Key", "b")), "key_invalid");
}

TEST(Key, JsonValuesAreText) {
  const auto rules = business({"json:/o/1/no"});
  const auto id = [&](std::string_view value) {
    return id_of(*rules, json(concat({R"({"no":0,"o":[{"no":1},{"no":)", value, "}]}"})));
  };
  for (const char* seven : {"7", "\"7\"", "7.0", "0.7e1", R"("\u0037")", R"(7,"no":"7")"}) {
    EXPECT_EQ(id(seven), id_for_key("7")) << seven;
  }
  EXPECT_EQ(id("12345678901234567890123"), id_for_key("12345678901234567890123"));
  EXPECT_EQ(id("-5e-3"), id_for_key("-0.005"));
  EXPECT_EQ(id("\"\xD6\xD0\""), id_for_key("\xD6\xD0"));
  for (const char* missing : {"null", "7 7"}) EXPECT_EQ(id(missing), "key_missing") << missing;
  for (const char* bad : {"\"\"", "[7]", "{}", "1e300", R"(7,"no":8)", R"(null,"no":7)",
                          R"(7}],"o":[0,{"n\u006f":8)"}) {
    EXPECT_EQ(id(bad), "key_invalid") << bad;
  }
  EXPECT_EQ(id(std::string(600, '[')), "too_large");
  EXPECT_EQ(id_of(*business({"json:/no"}), typed("text/plain", R"({"no":7})")), id_for_key("7"));
}

TEST(Key, EverySourceGivesTheSameKeyAndRefusesTwo) {
  const std::string id = id_for_key("a/b");
  EXPECT_EQ(id_of(*business({"query:k"}), Sample{}.at("/orders?x=1&k=a%2Fb&k=a/b")), id);
  EXPECT_EQ(id_of(*business({"form:k"}), form("%6b=a%2fb")), id);
  EXPECT_EQ(id_of(*business({"form:k"}), multipart({{"name=\"k\"", "a/b"}})), id);
  EXPECT_EQ(id_of(*business({"cookie:k"}), Sample{}.with("Cookie", "kk=1; k=\"a/b\"")), id);
  EXPECT_EQ(id_of(*business({"path:k"}, "/o/{k}.do"), Sample{}.at("/o/a%2Fb.do")), id);

  EXPECT_EQ(id_of(*business({"query:k"}), Sample{}.at("/orders?k=1&%6B=2")), "key_invalid");
  EXPECT_EQ(id_of(*business({"form:k"}), multipart({{"name=k", "1"}, {"name=k", "2"}})),
            "key_invalid");
  EXPECT_EQ(id_of(*business({"form:k"}), multipart({{"name=k", "1"}, {"name=x; name=k", "2"}})),
            "key_missing");
  EXPECT_EQ(id_of(*business({"cookie:k"}), Sample{}.with("Cookie", "k=1; k=2")), "key_invalid");
  EXPECT_EQ(id_of(*business({"path:k"}, "/o/{k}"), Sample{}.at("/o/x%2F..%2F7")), "key_invalid");
}

TEST(Key, AllOfAListCount) {
  const auto rules = business({"query:a", "query:b"});
  EXPECT_EQ(id_of(*rules, Sample{}.at("/orders?b=23&a=1")),
            id_with_values(*rules, Words{"1", "23"}, {}));
  EXPECT_NE(id_of(*rules, Sample{}.at("/orders?a=1&b=23")),
            id_of(*rules, Sample{}.at("/orders?a=12&b=3")));
  EXPECT_EQ(identity_of(*rules, Sample{}.at("/orders?a=1")).reason, "query:b is missing");
  EXPECT_THROW(id_with_values(*rules, Words{"1"}, {}), std::invalid_argument);
  EXPECT_THROW(id_with_values(*rules, Words{"1", "2"}, Words{"x"}), std::invalid_argument);
}

TEST(Key, OnlyARequestThatMayBeClaimedNeedsItsBody) {
  const auto needs = [](const RouteSpec& route, const Sample& sample) {
    const auto rules = rules_of(route);
    return needs_body(*rules, rules->routes.front(), sample.view());
  };
  EXPECT_FALSE(needs({.mode = Mode::replay}, {}));
  EXPECT_TRUE(needs({.mode = Mode::replay}, Sample{}.with("Idempotency-Key", "k")));
  EXPECT_TRUE(
      needs({.mode = Mode::replay, .rate_limit = RateLimitSpec{1, Duration{1}, {"json:/u"}}}, {}));
  EXPECT_TRUE(needs({.mode = Mode::debounce}, {}));
  EXPECT_TRUE(needs({.mode = Mode::token}, {}));
}

TEST(Caller, AutoKeepsCallersApart) {
  const auto rules = rules_of({.mode = Mode::replay});
  const Sample nobody = Sample{}.with("Idempotency-Key", "k");
  const Sample ada = nobody.with("Authorization", "x");
  Sample elsewhere = nobody;
  elsewhere.peer = "192.0.2.2";
  std::set<std::string> ids;
  for (const Sample& sample :
       {nobody, elsewhere, nobody.with("User-Agent", "x"), ada, ada.with("X-API-Key", "x"),
        ada.with("Authorization", "y"), nobody.with("X-API-Key", "x"), nobody.with("Cookie", "x"),
        nobody.with("X-API-Key", "x").with("Cookie", "x"),
        nobody.with("Authorization", "").with("Cookie", "y"), ada.with("Cookie", "sid=1"),
        ada.with("Host", "a.test"), ada.with("Host", "b.test"), nobody.with("satoken", "x"),
        nobody.with("Private-Token", "x"), ada.with("X-User-Id", "7")}) {
    EXPECT_TRUE(ids.insert(id_of(*rules, sample)).second) << ids.size();
  }
  EXPECT_EQ(id_of(*rules, ada.with("Cookie", "_ga=changed").with("User-Agent", "new")),
            id_of(*rules, ada));
  EXPECT_EQ(id_with_values(*rules, Words{"k"}, Words{"x"}), id_of(*rules, ada));
  EXPECT_TRUE(identity_of(*rules, nobody).anonymous);
  EXPECT_FALSE(identity_of(*rules, ada).anonymous);
}

TEST(Caller, AnAbsentSourceFallsBackToAuto) {
  const auto rules = rules_of({.mode = Mode::debounce, .caller = Words{"header:X-User"}});
  const Sample ada = Sample{}.with("Authorization", "7");
  const Sample bob = Sample{}.with("Authorization", "8");
  EXPECT_EQ(id_of(*rules, ada.with("X-User", "7")), id_of(*rules, bob.with("X-User", "7")));
  EXPECT_NE(id_of(*rules, ada.with("X-User", "7")), id_of(*rules, ada));
  EXPECT_NE(id_of(*rules, ada.with("X-User", "")), id_of(*rules, bob.with("X-User", "")));
  EXPECT_EQ(id_of(*rules, ada.with("X-User", "7").with("X-User", "8")), "key_invalid");

  const auto by_cookie = rules_of({.mode = Mode::debounce, .caller = Words{"cookie:s"}});
  EXPECT_NE(id_of(*by_cookie, ada.with("Cookie", "s=1; s=2")),
            id_of(*by_cookie, ada.with("Cookie", "s=1; s=3")));
}

TEST(Caller, OnlyTrustedProxiesMayNameTheClient) {
  const auto rules = build_rules({.trusted_proxies = {"10.0.0.0/9", "fd00::/8", "::1"}});
  const auto client = [&](std::string_view peer, std::string_view forwarded) {
    const std::vector<http::Header> headers{{"X-Forwarded-For", "6.6.6.6"},
                                            {"x-forwarded-for", forwarded}};
    return client_address({"POST", "/", headers, {}, peer}, rules->trusted_proxies);
  };
  EXPECT_EQ(client("10.128.0.1", "1.1.1.1"), "10.128.0.1");
  EXPECT_EQ(client("10.127.0.1", "7.7.7.7, 1.1.1.1:4711 ,10.0.0.2"), "1.1.1.1");
  EXPECT_EQ(client("::ffff:10.0.0.1", "[2001:DB8:0::1]:80, fdab::1"), "2001:db8::1");
  EXPECT_EQ(client("::1", "::ffff:1.1.1.1"), "1.1.1.1");
  EXPECT_EQ(client("::1", "10.0.0.3"), "6.6.6.6");
  EXPECT_EQ(client("::1", "unknown"), "unknown");
  EXPECT_EQ(client("::2", "1.1.1.1"), "::2");
}

TEST(Routing, NoSpellingGetsAroundARoute) {
  const auto rules = business({"path:id"}, "POST /orders/{id}/pay");
  for (const char* target :
       {"/orders/7/pay", "/orders/7/pay/", "//orders///7/pay", "/%6frders/%37/pay?x=/y",
        "/a/../orders/./7/pay", "/../orders/7/x/%2e%2E/pay", "/orders;a=1/7;b/pay;jsessionid=c",
        "/a/..;/orders/7/pay", "/orders%2F7%2fpay", "/orders\\7%5Cpay", "/orders/7/pay%3Bx",
        "/orders/7/pay#x", "http://shop.example:80/orders/7/pay", "HTTP:/orders/7/pay",
        "/Orders/7/PAY"}) {
    const Sample sample = Sample{}.at(target);
    EXPECT_EQ(rules->find_route(sample.view()), rules->routes.data()) << target;
    EXPECT_EQ(id_of(*rules, sample), id_for_key("7")) << target;
  }
  for (const char* target : {"/orders/pay", "/orders/7/pay/x", "/orders/7/payx", "*", "",
                             "/x?/orders/7/pay", "/orders%252F7/pay"}) {
    EXPECT_EQ(rules->find_route(Sample{}.at(target).view()), nullptr) << target;
  }
}

TEST(Routing, TheFirstMatchWinsAndPreflightsPass) {
  const auto rules = build_rules({.defaults = {.mode = Mode::debounce},
                                  .routes = {{.match = "PUT /c/**", .if_header = Words{"X-A"}},
                                             {.match = "/c/**", .ignore_case = true},
                                             {.match = "* /**"}}});
  const auto index = [&](std::string_view method, std::string_view target,
                         http::Header header = {}) {
    const Route* route = rules->find_route({method, target, {&header, 1}, {}, {}});
    return route == nullptr ? -1 : route - rules->routes.data();
  };
  EXPECT_EQ(index("PUT", "/c/1/2", {"x-a", ""}), 0);
  EXPECT_EQ(index("put", "/c"), 1);
  EXPECT_EQ(index("POST", "/C/1"), 1);
  EXPECT_EQ(index("POST", "/cc"), 2);
  EXPECT_EQ(index("GET", "/"), 2);
  EXPECT_EQ(index("OPTIONS", "/c", {"Access-Control-Request-Method", "PUT"}), -1);
}

TEST(Ingredients, ShowWhatDiffersAndNoValue) {
  const auto rules = rules_of({.mode = Mode::replay, .ignore = Words{"json:/t"}});
  const auto explain = [&](std::string_view body) {
    std::vector<Component> components;
    const Sample sample = json(body).with("Idempotency-Key", "k").with("Authorization", "secret");
    identify(*rules, rules->routes.front(), sample.view(), &components);
    return components;
  };
  const auto first = explain(R"({"a":1,"b/":2,"t":1})");
  const auto second = explain(R"({"t":2,"b/":3,"a":1.0})");
  ASSERT_EQ(first.size(), second.size());
  std::string summary;
  for (std::size_t i = 0; i < first.size(); ++i) {
    append(summary, {first[i].label, first[i].hash == second[i].hash ? " " : "! "});
  }
  EXPECT_EQ(summary,
            "header:Idempotency-Key header:Authorization method path json:/a json:/b~1! json:/t ");
}

TEST(Messages, PropertiesReadAsJavaReadsThem) {
  const Catalogue expected{
      {"a", "请😀"}, {"b c", "one two\n"}, {"d", "=x # y"}, {"e", ""}, {"f", "\\"}};
  EXPECT_EQ(parse_properties(
                "\xEF\xBB\xBF# c \\\r\na = \\u8bf7\\uD83D\\uDE00\r\n\r\n  ! c\rb\\ c:one \\\r\n"
                "    two\\n\nd==x # y\ne\nf first\nf \\\\"),
            expected);
  const auto error_of = [](std::string_view text) -> std::string {
    try {
      parse_properties(text);
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    return {};
  };
  const std::string bad_escape = "\\u needs four hex digits, and a surrogate pair both its halves";
  EXPECT_EQ(error_of("a=\\\n1\nb=\\u12"), "3: " + bad_escape);
  EXPECT_EQ(error_of("a=\\ud83d!"), "1: " + bad_escape);
  EXPECT_EQ(error_of("\na=\xC7\xEB"), "2: this is not UTF-8 text; save the file as UTF-8");
}

TEST(Messages, TheBestLanguageThatHasTheTextWins) {
  const Messages messages{{{"", {{"duplicate", "base"}, {"own", "base own"}}},
                           {"fr", {{"duplicate", "fr"}}},
                           {"pt_BR", {{"duplicate", "br"}, {"rare", "br rare"}}},
                           {"zh_TW", {{"duplicate", "tw"}}}}};
  const auto text = [&](std::string_view accepted, std::string_view name = "duplicate") {
    return messages.find(name, accepted).text;
  };
  EXPECT_EQ(text(""), "base");
  EXPECT_EQ(text("en-GB"), "base");
  EXPECT_EQ(text("de, fr-CA;q=0.5, en;q=0.4"), "fr");
  EXPECT_EQ(text("en;q=0.1, PT ; Q=0.25"), "br");
  EXPECT_EQ(text("fr;q=0, de"), "base");
  EXPECT_EQ(text("*, fr;q=0.9"), "base");
  EXPECT_EQ(text("zh-tw"), "tw");
  EXPECT_EQ(text("zh-CN"), "请勿重复提交，请稍后再试");
  EXPECT_EQ(text("zh"), "请勿重复提交，请稍后再试");
  EXPECT_EQ(text("fr", "own"), "base own");
  EXPECT_EQ(text("fr", "rare"), "br rare");
  EXPECT_FALSE(messages.has("absent"));
}

TEST(Messages, EveryOutcomeHasBothLanguages) {
  const Messages messages{{}, "zh_CN"};
  for (std::size_t i = 0; i < outcome_count; ++i) {
    const std::string_view name = name_of(static_cast<Outcome>(i));
    EXPECT_EQ(messages.find(name, "de").language, "zh-cn") << name;
    EXPECT_EQ(messages.find(name, "en").language, "en") << name;
  }
}

}  // namespace
}  // namespace onceguard::test
