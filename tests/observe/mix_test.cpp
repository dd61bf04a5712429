// A generated API of 300 endpoints, whose duplicates are known.
#include <gtest/gtest.h>

#include <iostream>
#include <random>

#include "base/crypto.hpp"
#include "observe/traffic.hpp"

namespace onceguard::observe {
namespace {

// In these texts, NOW is the time of sending, RANDOM is new in each request, NUMBER is new in each
// order, and SLOT is a time that the customer chose.
struct Habit {
  std::string_view query;
  std::string_view body;
  // What a duplicate differs in, and so the only field that may be ignored.
  std::string_view varying;
  bool sends_key = false;
};

constexpr std::array duplicating{
    Habit{"", R"({"cents": NUMBER})"},
    Habit{"", R"({"cents": NUMBER, "sentAt": NOW})", "json:/sentAt"},
    Habit{"", R"({"cents": NUMBER, "meta": {"timestamp": NOW}})", "json:/meta/timestamp"},
    Habit{"", R"({"slot": SLOT, "nonce": "RANDOM"})", "json:/nonce"},
    Habit{"?_=NOW", R"({"cents": NUMBER})", "query:_"},
    Habit{"", "cents=NUMBER&csrf_token=RANDOM", "form:csrf_token"},
    Habit{"", R"({"cents": NUMBER})", "", true},
    Habit{"", R"({"cents": NUMBER, "ts": NOW})", "json:/ts", true},
    Habit{"", R"({"cents": NUMBER, "requestId": "RANDOM"})"},
};

// Callers of these make two different orders in a row, which only one field tells apart.
constexpr std::array ordering_twice{
    Habit{"", R"({"cents": NUMBER, "sentAt": NOW})"},
    Habit{"", R"({"sku": "tea", "orderId": "RANDOM"})"},
    Habit{"", R"({"sku": "tea", "orderNo": NOW})"},
    Habit{"", R"({"sku": "tea", "time": SLOT})"},
    Habit{"", R"({"sku": "tea", "deliverAt": SLOT, "timestamp": NOW})"},
    Habit{"", R"({"sku": "tea", "nonce": NUMBER})"},
    Habit{"", R"({"sku": "tea", "token": "RANDOM"})"},
    Habit{"", R"({"sku": "tea", "signature": "RANDOM"})"},
    Habit{"", R"({"sku": "tea", "createdAt": NOW})"},
    Habit{"", R"({"reading": {"degrees": 20, "timestamp": NOW}})"},
    Habit{"", R"({"sku": "tea"})", "", true},
};

constexpr std::array<std::string_view, 6> path_forms{
    "/api/WORD",         "/api/v2/WORDs/NUMBER/pay",  "/WORDs/UUID",
    "/WORDs/SLUG/likes", "/account/ADDRESS/set-WORD", "/system/WORD/save"};

struct Generated {
  std::string path;
  Habit habit;
  bool gets_duplicates = false;
};

class Mix {
 public:
  explicit Mix(unsigned seed) : random_(seed) {
    for (std::size_t number = 0; number < 300; ++number) {
      const bool duplicates = number % 5 == 0;
      endpoints.push_back(
          {filled(path_forms.at(random_() % path_forms.size()), "WORD", word_number(number + 1000)),
           duplicates ? duplicating.at(number / 5 % duplicating.size())
                      : ordering_twice.at(random_() % ordering_twice.size()),
           duplicates});
    }
    std::ranges::shuffle(endpoints, random_);
    // The busiest endpoint gets about twenty times the traffic of the quietest.
    std::vector<double> weights;
    while (weights.size() < endpoints.size())
      weights.push_back(1. / static_cast<double>(weights.size() + 15));
    std::discrete_distribution<std::size_t> pick{weights.begin(), weights.end()};
    for (int order = 0; order < 20'000; ++order) act(endpoints[pick(random_)]);
  }

  // The method and the template that `suggest` should give it.
  static std::string match_of(const Generated& endpoint) {
    std::string path = endpoint.path;
    for (const char* mark : {"NUMBER", "UUID", "SLUG", "ADDRESS"})
      path = filled(path, mark, "{id}");
    return "POST " + path;
  }

  std::vector<Generated> endpoints;
  Traffic traffic;
  // Those that were sent to each endpoint, by its match.
  std::map<std::string, Count> duplicates_sent;

 private:
  static std::string filled(std::string_view text, std::string_view mark, std::string_view value) {
    const std::size_t at = text.find(mark);
    return at == text.npos ? std::string{text}
                           : concat({text.substr(0, at), value, text.substr(at + mark.size())});
  }

  std::string random_text() {
    return to_hex(bytes_of(Hasher{}.add(std::to_string(random_())).finish()));
  }

  void act(const Generated& endpoint) {
    std::string path = filled(endpoint.path, "NUMBER", std::to_string(random_() % 100'000));
    path = filled(path, "UUID", random_text());
    path = filled(path, "SLUG", word_number(random_()) + "-" + word_number(random_()));
    path = filled(path, "ADDRESS", word_number(random_()) + "@shop.example");
    const std::string user = std::to_string(random_() % 5000);
    const std::size_t order = orders_ += 2;
    send(endpoint.habit, path, user, order);
    if (random_() % 5 != 0) return;
    send(endpoint.habit, path, user, order + (endpoint.gets_duplicates ? 0 : 1));
    if (endpoint.gets_duplicates) ++duplicates_sent[match_of(endpoint)];
  }

  void send(const Habit& habit, const std::string& path, const std::string& user,
            std::size_t order) {
    const Duration pause{20 + random_() % 900};
    const auto made = [&](std::string_view form) {
      std::string text = filled(form, "NOW", traffic.unix_time(pause));
      text = filled(text, "RANDOM", random_text());
      text = filled(text, "NUMBER", std::to_string(order));
      return filled(text, "SLOT", std::to_string(1'800'000'000 + order * 900));
    };
    Sent sent{path + made(habit.query), made(habit.body), user,
              habit.sends_key ? std::to_string(order) : ""};
    if (!habit.body.starts_with('{')) sent.type = "application/x-www-form-urlencoded";
    traffic.send(sent, pause);
  }

  std::mt19937 random_;
  std::size_t orders_ = 0;
};

TEST(Mix, SuggestFindsTheDuplicatesAndIgnoresNothingThatTellsOrdersApart) {
  const Mix mix{2};
  const Report report = mix.traffic.report();
  std::map<std::string, Suggestion> suggested;
  for (Suggestion& one : propose(report).guarded) suggested[one.routes.at(0).match] = one;

  int duplicating_count = 0;
  int found = 0;
  for (const Generated& endpoint : mix.endpoints) {
    duplicating_count += endpoint.gets_duplicates ? 1 : 0;
    const auto suggestion = suggested.extract(Mix::match_of(endpoint));
    if (!suggestion) continue;
    std::string ignored;
    for (const SuggestedRoute& route : suggestion.mapped().routes) {
      for (const auto& [name, value] : route.settings) ignored += name == "ignore" ? value : "";
    }
    const std::string_view varying = endpoint.habit.varying;
    const std::string expected = varying.empty() ? "" : concat({"[\"", varying, "\"]"});
    EXPECT_TRUE(ignored.empty() || ignored == expected) << to_yaml(suggestion.mapped());
    found += endpoint.gets_duplicates && ignored == expected ? 1 : 0;
    // It may doubt a field of the others, but must not claim that they had repeats.
    const std::string& evidence = suggestion.mapped().notes.at(0);
    EXPECT_TRUE(endpoint.gets_duplicates || evidence.find(": 0 repeats") != evidence.npos)
        << evidence;
  }
  std::printf("found %d of %d, among %zu endpoints\n", found, duplicating_count,
              report.endpoints.size());
  EXPECT_GE(found * 100, duplicating_count * 95);
  EXPECT_EQ(report.endpoints.size(), mix.endpoints.size());
  for (const auto& [match, unknown] : suggested) ADD_FAILURE() << "no such endpoint: " << match;
}

TEST(Mix, EachDuplicateCountsAsARepeatOrAsUnclear) {
  const Mix mix{2};
  auto counts = mix.traffic.counts();
  Count sent = 0;
  Count repeats = 0;
  Count unclear = 0;
  for (const auto& [match, number] : mix.duplicates_sent) {
    sent += number;
    repeats += counts[match].repeats;
    unclear += counts[match].unclear;
  }
  std::cout << "of " << sent << ", " << repeats << " repeats and " << unclear << " unclear\n";
  EXPECT_EQ(repeats + unclear, sent);
}

}  // namespace
}  // namespace onceguard::observe
