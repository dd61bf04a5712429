#include <gmock/gmock.h>

#include "observe/traffic.hpp"

namespace onceguard::observe {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string title_for(const std::string& target) {
  Traffic traffic;
  traffic.send({target});
  return traffic.titles().at(0).substr(std::string_view{"POST "}.size());
}

TEST(Paths, ValuesThatShowByTheirLookAreFoldedAtOnce) {
  for (const char* value :
       {"7", "A-17", "ord_8f3k2j9d", "0b8f6c1e-5a7d-4c58-9a0e-3f2d1c4b5a69", "ada@shop.example",
        "ada%40shop.example", "192.0.2.7", "2001:db8::1", "+15551234567", "2027-01-05",
        "how-to-brew-green-tea", "shop.example", "xKqTzRbWnLpQ", "%E8%8C%B6", "$%7BHOME%7D",
        "XKQZRB", "summer25", "aqzoebuxikawoemtuhis"}) {
    EXPECT_EQ(title_for(concat({"/orders/", value, "/pay"})), "/orders/{id}/pay") << value;
  }
  EXPECT_EQ(title_for("/orders/7/items/8"), "/orders/{id}/items/{id2}");
  EXPECT_EQ(title_for("/v1/orders/7:cancel"), "/v1/orders/{id}:cancel");
  EXPECT_EQ(title_for("/orders/7.json?token=1"), "/orders/{id}.json");
  EXPECT_EQ(title_for("//orders/;jsessionid=1"), "/orders");
}

TEST(Paths, NamesStay) {
  for (const char* path :
       {"/", "/api/v2/oauth2/token", "/auth/2fa/send-password-reset-email",
        "/system/user/getUserById", "/sms/sendSMS", "/order/save.do",
        "/shop.payments.v1beta1.Orders/Create", "/shop.Orders/OTP", "/.well-known/acme"}) {
    EXPECT_EQ(title_for(path), path);
  }
}

TEST(Paths, SlugsAreFoldedOnceThereAreManyAndTheirNeighboursAreNot) {
  Traffic traffic;
  for (std::size_t number = 0; number < 40; ++number) {
    const std::string word = word_number(number);
    traffic.send({"/users/" + word + "/follow"});
    traffic.send({"/wiki/" + word, R"({"text": 1})"});
    traffic.send({"/wiki/rename", R"({"to": 1})"});
    traffic.send({concat({"/repos/", word, "/", word_number(number + 99), "/issues"})});
  }
  traffic.send({"/users/zoe/block"});
  EXPECT_THAT(traffic.titles(),
              ElementsAre("POST /repos/{id}/{id2}/issues", "POST /users/{id}/block",
                          "POST /users/{id}/follow", "POST /wiki/rename", "POST /wiki/{id}"));
  EXPECT_EQ(traffic.counts()["POST /users/{id}/follow"].requests, 40);
}

TEST(Paths, ACodeThatLooksLikeAWordIsFoldedWithTheOthers) {
  Traffic traffic;
  traffic.send({"/invite/k3x9q1zr/accept"});
  traffic.send({"/invite/bakotemu/accept"});
  traffic.send({"/invite/all/accept", R"({"from": 1})"});
  EXPECT_THAT(traffic.titles(), ElementsAre("POST /invite/all/accept", "POST /invite/{id}/accept"));
}

TEST(Paths, TheAdviceNamesAWordThatMayBeAValue) {
  Traffic traffic;
  for (int click = 0; click < 2; ++click) traffic.send({"/accounts/savings/withdraw"});
  EXPECT_THAT(to_yaml(propose(traffic.report())), HasSubstr(R"(If "savings" in the path is a)"));
}

TEST(Paths, AScannerNeitherShowsNorCrowdsOutTheService) {
  Traffic traffic;
  for (std::size_t number = 0; number < 2 * EndpointTable::capacity + 100; ++number)
    traffic.send({.target = "/" + word_number(number), .status = 404}, 10ms);
  traffic.send({"/orders"}, 2s);
  EXPECT_THAT(traffic.titles(), ElementsAre("POST /orders"));
  EXPECT_EQ(traffic.report().other_requests, 2 * EndpointTable::capacity + 100);
}

// The counts after the same caller has sent these two bodies, a tenth of a second apart.
Counts counts_after(const std::string& first, const std::string& second) {
  Traffic traffic;
  traffic.send({.body = first});
  traffic.send({.body = second});
  return traffic.counts().at("POST /orders");
}

Counts counts_after_field(std::string_view name, std::string_view first, std::string_view second) {
  return counts_after(concat({R"({"sku": "tea", ")", name, "\": ", first, "}"}),
                      concat({"{\"", name, "\":", second, R"(,"sku":"tea"})"}));
}

TEST(Repeats, DifferOnlyInTimesOfSendingAndNonces) {
  for (const auto& [name, first, second] : std::vector<std::array<const char*, 3>>{
           {"sentAt", "1800000000000", "1800000000120"},
           {"timestamp", "1800000000", "1800000001"},
           {"ts", "1800000000.25", "1800000000.5"},
           {"client_time", R"("2027-01-31T23:59:59.950Z")", R"("2027-02-01T00:00:00.050Z")"},
           {"reqTime", R"("20270131235959")", R"("20270201000000")"},
           {"nonce", R"("f81d4fae")", R"("7dec11d0")"}}) {
    const Counts counts = counts_after_field(name, first, second);
    EXPECT_EQ(counts.repeats, 1) << name;
    EXPECT_THAT(counts.varying(), ElementsAre(concat({"json:/", name})));
  }
}

TEST(Repeats, AreNotOrdersThatAFieldTellsApart) {
  for (const auto& [name, first, second] : std::vector<std::array<const char*, 3>>{
           {"orderNo", "1800000000000", "1800000000120"},
           {"order_id", R"("f81d4fae-7dec")", R"("7dec11d0-f81d")"},
           {"time", R"("2027-01-31T10:00:00")", R"("2027-01-31T10:30:00")"},
           {"time", "12.5", "12.6"},
           {"items", R"([{"ts": 1800000000000}])", R"([{"ts": 1800000000120}])"},
           {"items", "[1, 2]", "[2, 1]"}}) {
    const Counts counts = counts_after_field(name, first, second);
    EXPECT_EQ(counts.repeats + counts.unclear, 0) << name;
    EXPECT_THAT(counts.varying(), IsEmpty());
  }
}

TEST(Repeats, AFieldThatCannotBeJudgedIsNamedAndLeftIn) {
  for (const auto& [name, first, second] :
       std::vector<std::array<const char*, 3>>{{"requestId", R"("f81d4fae")", R"("7dec11d0")"},
                                               {"createdAt", "1800000000000", "1800000000120"},
                                               {"timestamp", "1800000000000", "1800000020000"},
                                               {"signature", R"("5VERv8NM")", R"("3AsdoALg")"},
                                               {"nonce", "41", "42"}}) {
    const Counts counts = counts_after_field(name, first, second);
    EXPECT_EQ(std::pair(counts.repeats, counts.unclear), std::pair(Count{0}, Count{1})) << name;
    EXPECT_THAT(counts.unclear_fields(), ElementsAre(concat({"json:/", name})));
    EXPECT_THAT(counts.varying(), IsEmpty());
  }
}

TEST(Repeats, ASignatureIsIgnoredWithTheTimeThatItSigns) {
  const Counts counts = counts_after(R"({"ts": 1800000000000, "sign": "f81d4fae"})",
                                     R"({"ts": 1800000000100, "sign": "7dec11d0"})");
  EXPECT_THAT(counts.varying(), ElementsAre("json:/ts", "json:/sign"));
}

TEST(Repeats, ANonceThatRetriesKeepIsLeftIn) {
  Traffic traffic;
  for (const char* nonce : {"aaaaaa", "aaaaaa", "bbbbbb"})
    traffic.send({.body = concat({R"({"nonce": ")", nonce, "\"}"})});
  const std::string yaml = to_yaml(propose(traffic.report()));
  EXPECT_THAT(yaml, HasSubstr("Cannot tell whether json:/nonce tells two orders apart"));
  EXPECT_THAT(yaml, Not(HasSubstr("ignore")));
}

TEST(Repeats, TheTimeOfASteadyStreamOfReadingsIsLeftIn) {
  Traffic traffic;
  for (int number = 0; number < 30; ++number)
    traffic.send({.body = concat({R"({"degrees": 20, "ts": )", traffic.unix_time(1s), "}"})}, 1s);
  EXPECT_THAT(traffic.counts()["POST /orders"].unclear_fields(), ElementsAre("json:/ts"));
}

TEST(Repeats, ABurstOfCopiesIsNoPolling) {
  for (const Duration gap : {5ms, 2000ms}) {
    Traffic traffic;
    for (int copy = 0; copy < 20; ++copy) traffic.send({}, gap);
    EXPECT_EQ(traffic.counts()["POST /orders"].is_steady(), gap == 2s);
  }
}

TEST(Repeats, NeedTheSameCallerWithinSecondsOrTheSameKey) {
  Traffic traffic;
  traffic.send({});
  traffic.send({.user = "bob"});
  traffic.send({}, 11s);
  traffic.send({.key = "a"});
  EXPECT_EQ(traffic.counts()["POST /orders"].repeats, 0);
  traffic.send({.key = "b"});
  traffic.send({.key = "a"}, 5min);
  traffic.send({.body = "[]", .key = "a"});
  const Counts counts = traffic.counts()["POST /orders"];
  EXPECT_THAT((std::array{counts.repeats, counts.same_key, counts.unclear, counts.key_reused}),
              ElementsAre(1, 1, 1, 1));
  EXPECT_EQ(counts.gaps.longest(), 5min + 100ms);
}

TEST(Repeats, AreSortedByWhatTheServiceMadeOfThem) {
  Traffic traffic;
  for (const auto& [first, second] : {std::pair{201, 409}, {500, 201}, {201, 201}}) {
    const std::string body = std::to_string(first + 2 * second);
    traffic.send({.body = body, .status = first});
    traffic.send({.body = body, .status = second});
  }
  for (int click = 0; click < 2; ++click) traffic.send({.answer = 99});
  const Counts counts = traffic.counts()["POST /orders"];
  EXPECT_THAT((std::array{counts.repeats, counts.refused, counts.after_failure,
                          counts.answered_alike, counts.let_through()}),
              ElementsAre(4, 1, 1, 1, 1));
}

TEST(Tally, KeepsNamesOnlyWhileTheirBytesFit) {
  Tally<Count, 2> tally;
  for (const std::string& name : {std::string(200, 'a'), std::string{"b"}}) tally.add(name, 1);
  ASSERT_EQ(tally.end() - tally.begin(), 1);
  EXPECT_EQ(tally.begin()->first, "b");
}

TEST(Sampling, HeavyTrafficKeepsItsRateOfRepeatsAndSparesQuietEndpoints) {
  Traffic traffic;
  constexpr Count orders = 40'000;
  for (Count number = 0; number < orders; ++number) {
    const Sent order{.body = std::to_string(number), .user = std::to_string(number)};
    traffic.send(order, Duration{number % 8 == 0 ? 1 : 0});
    if (number % 10 == 0) traffic.send(order, 0ms);
    if (number > orders / 2 && number % 1000 == 0) traffic.send({"/refunds", order.body}, 0ms);
  }
  auto all = traffic.counts();
  const Counts& busy = all["POST /orders"];
  EXPECT_EQ(busy.requests, orders + orders / 10);
  EXPECT_LT(busy.compared, 8 * most_cost_per_second);
  EXPECT_NEAR(static_cast<double>(busy.repeats) / static_cast<double>(busy.compared), 1. / 11,
              0.03);
  EXPECT_EQ(all["POST /refunds"].compared, all["POST /refunds"].requests);
}

}  // namespace
}  // namespace onceguard::observe
