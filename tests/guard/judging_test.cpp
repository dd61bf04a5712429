#include "policy/judging.hpp"

#include <gtest/gtest.h>

#include "base/log.hpp"
#include "identity/sample.hpp"
#include "policy/retrying.hpp"

namespace onceguard::test {
namespace {

using namespace std::chrono_literals;
using core::Ending;
using policy::Mode;
using policy::Words;

struct Case {
  int status;
  std::vector<http::Header> headers;
  std::string body;
  Ending expected;
};

void expect_judged(const policy::RouteSpec& route, const std::vector<Case>& cases) {
  log::set_level(log::Level::off);
  const auto rules = rules_of(route);
  for (std::size_t at = 0; at < cases.size(); ++at) {
    const Case& one = cases[at];
    EXPECT_EQ(
        judge(rules->routes[0], {one.status, one.headers, one.body}, true, {}, "/shop/orders?a=1"),
        one.expected)
        << "case " << at;
  }
}

constexpr Ending done = Ending::done;
constexpr Ending freed = Ending::no_effect;
constexpr Ending held = Ending::unknown;

TEST(Judging, TheServiceKnowsBest) {
  const auto says = [](std::string_view effect) {
    return std::vector<http::Header>{{"onceguard-effect", effect}};
  };
  expect_judged({.mode = Mode::replay, .hold_on = Words{"402", "503"}},
                {{402, says("Done"), "", done},
                 {503, says("none"), "", freed},
                 {201, says(" unknown"), "", held},
                 {502, says("none"), "", freed},
                 {400, says("yes"), "", held},
                 {201, says("yes"), "", done},
                 {400, {{"Onceguard-Effect", "none"}, {"Onceguard-Effect", "done"}}, "", held}});
}

TEST(Judging, NamedStatusesComeBeforeProxiesAndClassesAfter) {
  const std::vector<http::Header> refused{{"Proxy-Status", "edge; error=connection_refused"}};
  expect_judged({.mode = Mode::replay,
                 .release_on = Words{"4xx", "504", "500", "409"},
                 .hold_on = Words{"409", "502", "5xx", "3xx"}},
                {{409, {}, "", held},
                 {400, {}, "", freed},
                 {502, refused, "", held},
                 {504, {}, "", freed},
                 {500, {}, "", freed},
                 {501, {}, "", held},
                 {503, refused, "", freed},
                 {308, {}, "", freed},
                 {302, {}, "", held}});
  expect_judged({.mode = Mode::replay, .hold_on = Words{"5xx"}}, {{503, {}, "", held}});
}

TEST(Judging, AProxysGuessIsHeldInEveryMode) {
  for (const Mode mode : {Mode::replay, Mode::debounce}) {
    for (const int status : {502, 504, 520, 524, 527, 530, 598, 599})
      expect_judged({.mode = mode}, {{status, {}, "", held}});
    expect_judged({.mode = mode},
                  {{503, {{"Server", "Varnish"}}, "", held},
                   {503, {{"Server", "nginx"}}, "<h3>Guru Meditation:</h3>", held},
                   {503, {{"Via", "1.1 varnish"}, {"Content-Type", "text/xml"}}, "<busy/>", freed},
                   {503, {}, "", held}});
  }
}

TEST(Judging, A503FreesTheKeyOnlyIfItsAuthorIsKnown) {
  const http::Header json{"Content-Type", "application/problem+json; charset=utf-8"};
  const http::Header html{"Content-Type", "text/html"};
  const std::string amazons = R"({"message":"Service Unavailable"})";
  expect_judged({.mode = Mode::replay},
                {{503, {json}, amazons, freed},
                 {503, {json, {"Server", "Google Frontend"}}, "{}", freed},
                 {503, {html, {"X-Powered-By", "Express"}}, "Busy", freed},
                 {503, {html, {"Server", "gunicorn"}}, "Busy", freed},
                 {503, {html, {"Server", "Cowboy"}}, "<iframe>", held},
                 {503, {html, {"Retry-After", "5"}}, "Busy", held},
                 {503, {{"Content-Type", "application/xhtml+xml"}}, "<html/>", held},
                 {503, {json, {"Apigw-Requestid", "a"}}, amazons, held},
                 {503, {json, {"Apigw-Requestid", "a"}}, "{}", freed},
                 {503, {json, {"Server", "kong/3.4"}}, "{}", held},
                 {503, {json, {"Server", "envoy"}}, "{}", held}});
  expect_judged({.mode = Mode::replay, .release_on = Words{"503"}}, {{503, {html}, "Busy", freed}});
  expect_judged({.mode = Mode::replay, .is_in_process = true}, {{503, {html}, "Busy", freed}});
}

TEST(Judging, AServerErrorHoldsABusinessKeyOrAToken) {
  for (const Mode mode : {Mode::business, Mode::token}) {
    for (const auto action : {policy::OnDuplicate::reject, policy::OnDuplicate::replay}) {
      expect_judged({.mode = mode, .key = Words{"query:k"}, .on_duplicate = action},
                    {{500, {}, "", held},
                     {422, {}, "", freed},
                     {503, {{"Content-Type", "application/json"}}, "{}", freed}});
    }
  }
}

TEST(Judging, AWebhookStoresNothingButItsAcknowledgement) {
  policy::RouteSpec webhook{.mode = Mode::webhook, .key = Words{"query:k"}};
  expect_judged(
      webhook,
      {{200, {}, "", done}, {302, {}, "", freed}, {500, {}, "", freed}, {504, {}, "", held}});
  expect_judged(webhook, {{200, {}, R"({"code":500,"msg":"system error"})", freed},
                          {200, {}, R"({"code":"401"})", freed},
                          {200, {}, R"({"code":200})", done},
                          {200, {}, R"({"code":20000})", done},
                          {200, {}, R"({"code":"SUCCESS"})", done},
                          {200, {}, "success", done}});
  webhook.release_on = Words{"4xx"};
  expect_judged(webhook, {{500, {}, "", held}});
  webhook.success = policy::ConditionSpec{"xml:/xml/code", {"OK"}};
  expect_judged(webhook, {{200, {}, "<xml><code>OK</code></xml>", done},
                          {200, {}, "<xml><code>FAIL</code></xml>", freed},
                          {200, {}, R"({"code":500})", freed},
                          {200, {}, "<html><br></html>", freed},
                          {200, {}, "", freed},
                          {500, {}, "<xml><code>OK</code></xml>", freed},
                          {200, {{"Content-Encoding", "gzip"}}, "damaged", held},
                          {504, {}, "", held}});
}

TEST(Judging, EnvoyIsBelievedOnlyWhereItSentNothing) {
  const std::vector<http::Header> local{{"server", "istio-envoy"}, {"content-type", "text/plain"}};
  std::vector<http::Header> relayed = local;
  relayed.push_back({"x-envoy-upstream-service-time", "3"});
  const std::string reset = "upstream connect error or disconnect/reset before headers";
  expect_judged({.mode = Mode::replay},
                {{503, local, "no healthy upstream", held},
                 {503, local, reset + ". reset reason: connection failure", freed},
                 {503, local,
                  reset + ". reset reason: remote connection failure, transport failure reason: "
                          "delayed connect error: 111",
                  freed},
                 {503, local, reset + ". reset reason: overflow", freed},
                 {503, local, reset + ". reset reason: connection termination", held},
                 {503, relayed, reset + ". reset reason: remote reset", held},
                 {503, {}, reset, held},
                 {503, local,
                  reset + ". retried and the latest reset reason: remote connection failure", held},
                 {503, local, "something new", held},
                 {503, relayed, "maintenance", held},
                 {503, {local[0], relayed[2], {"content-type", "application/json"}}, "{}", freed},
                 {200, local, "no healthy upstream", done}});
}

TEST(Judging, ProxyStatusIsReadMemberByMember) {
  const auto says = [](std::string_view value) {
    return std::vector<http::Header>{{"Proxy-Status", value}};
  };
  expect_judged(
      {.mode = Mode::replay},
      {{502, says("a; error=dns_error, b"), "", freed},
       {504, says("a;error=connection_timeout"), "", freed},
       {503, says("a; error=connection_terminated"), "", held},
       {500, says("a; error=proxy_internal_error"), "", held},
       {502, says("a; error=connection_refused, b; error=http_response_incomplete"), "", held},
       {502, says(R"(a; details="x, b; error=connection_refused")"), "", held},
       {503, says("a; received-status=503"), "", held},
       {201, says("a; error=connection_refused"), "", done}});
}

TEST(Judging, ARedirectToTheSamePathFreesTheKey) {
  const auto to = [](std::string_view place) {
    return std::vector<http::Header>{{"Location", place}};
  };
  for (const char* same : {"/shop/orders/", "https://shop.test/shop/orders/?a=1",
                           "//shop.test/shop//orders", "orders/", "../shop/orders#x", "?a=2"}) {
    expect_judged({.mode = Mode::replay}, {{307, to(same), "", freed}, {303, to(same), "", done}});
  }
  expect_judged({.mode = Mode::replay}, {{307, to("/shop/orders/7"), "", done},
                                         {307, to("/login?next=//shop/orders"), "", done},
                                         {307, {}, "", done},
                                         {308, to("/elsewhere"), "", freed}});
}

TEST(Judging, RuoYiSucceedsWith200Or0) {
  expect_judged({.mode = Mode::debounce, .profile = policy::Profile::ruoyi},
                {{200, {}, R"({"code":200})", done},
                 {200, {}, R"({"code":0})", done},
                 {200, {}, R"({"code":"0"})", done},
                 {200, {}, R"({"code":500})", freed}});
}

TEST(Judging, RuoYisCode500CountsAsHttp500) {
  constexpr auto ruoyi = policy::Profile::ruoyi;
  constexpr const char* thrown = R"({"code":500})";
  expect_judged({.mode = Mode::business, .key = Words{"json:/order"}, .profile = ruoyi},
                {{200, {}, thrown, held},
                 {200, {}, R"({"code":401})", freed},
                 {200, {}, R"({"code":1002000000})", freed}});
  expect_judged({.mode = Mode::token, .profile = ruoyi}, {{200, {}, thrown, held}});
  expect_judged({.mode = Mode::replay, .profile = ruoyi}, {{200, {}, thrown, done}});
  expect_judged({.mode = Mode::token, .release_on = Words{"4xx", "5xx"}, .profile = ruoyi},
                {{200, {}, thrown, freed}});
}

TEST(Retrying, IsAdvisedOnlyWhereTheRecordOutlastsTheWait) {
  using policy::Outcome;
  const auto is_retryable = [](const policy::RouteSpec& route, Outcome outcome,
                               Duration time_left = {}) {
    return advise_on_retry(outcome, &rules_of(route)->routes.front(), time_left).is_retryable;
  };
  const policy::RouteSpec replay{.mode = Mode::replay};
  for (const Outcome outcome :
       {Outcome::in_flight, Outcome::rate_limited, Outcome::store_unavailable, Outcome::overloaded,
        Outcome::upstream_unreachable, Outcome::upstream_timeout}) {
    EXPECT_TRUE(is_retryable(replay, outcome)) << name_of(outcome);
  }
  for (const Outcome outcome :
       {Outcome::duplicate, Outcome::outcome_unknown, Outcome::upstream_failed,
        Outcome::result_not_kept, Outcome::key_reused}) {
    EXPECT_FALSE(is_retryable(replay, outcome)) << name_of(outcome);
  }
  EXPECT_FALSE(is_retryable({.mode = Mode::debounce, .window = 1s}, Outcome::in_flight));
  EXPECT_FALSE(is_retryable({.mode = Mode::debounce}, Outcome::rate_limited, 1min));
  EXPECT_FALSE(is_retryable({.mode = Mode::debounce}, Outcome::upstream_timeout));
  EXPECT_FALSE(advise_on_retry(Outcome::upstream_timeout, nullptr).is_retryable);
}

}  // namespace
}  // namespace onceguard::test
