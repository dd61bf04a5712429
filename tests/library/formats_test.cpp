// Stored results and record ids outlive the program that wrote them: these bytes never change.
#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <random>

#include <onceguard/onceguard.hpp>

namespace shop {

enum class Currency : std::uint8_t { eur = 1, usd = 2 };

struct Line {
  std::string sku;
  int count = 0;

  bool operator==(const Line&) const = default;
};
ONCEGUARD_DESCRIBE(Line, sku, count);

struct Order {
  std::int64_t id = 0;
  Currency currency = Currency::eur;
  std::vector<Line> lines;
  std::optional<std::string> note;

  bool operator==(const Order&) const = default;
};
ONCEGUARD_DESCRIBE(Order, id, currency, lines, note);

struct LaterLine {
  std::optional<double> price;
  long count = 0;
};
ONCEGUARD_DESCRIBE(LaterLine, price, count);

}  // namespace shop

namespace onceguard {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

template <class T>
void expect_bytes(const T& value, std::string_view bytes) {
  EXPECT_EQ(Codec<T>::encode(value), bytes);
  EXPECT_TRUE(Codec<T>::decode(bytes) == std::make_optional<T>(value)) << bytes;
}

const shop::Order order{7, shop::Currency::usd, {{"tea", 2}}, std::nullopt};
constexpr std::string_view order_bytes =
    "d2:id2:i78:currency2:i25:lines27:l23:d3:sku4:stea5:count2:i24:note1:n";

TEST(Codec, HasPermanentBytes) {
  expect_bytes(""s, "s");
  expect_bytes("a\0\xff"s, "sa\0\xff"s);
  expect_bytes(true, "b1");
  expect_bytes(-12, "i-12");
  expect_bytes(std::numeric_limits<std::uint64_t>::max(), "i18446744073709551615");
  expect_bytes(0.1, "f0.1");
  expect_bytes(-std::numeric_limits<double>::infinity(), "f-inf");
  expect_bytes(std::optional<int>{}, "n");
  expect_bytes(std::optional<int>{3}, "oi3");
  expect_bytes(std::vector<bool>{true, false}, "l2:b12:b0");
  expect_bytes(std::vector<int>{}, "l");
  expect_bytes(order, order_bytes);
}

TEST(Codec, RefusesBytesOfAnotherType) {
  EXPECT_FALSE(Codec<std::string>::decode("i7"));
  EXPECT_FALSE(Codec<int>::decode("s7"));
  EXPECT_FALSE(Codec<int>::decode(""));
  EXPECT_FALSE(Codec<int>::decode("i7x"));
  EXPECT_FALSE(Codec<std::uint8_t>::decode("i256"));
  EXPECT_FALSE(Codec<unsigned>::decode("i-1"));
  for (const char* bytes : {"l0", "l3:i1", "l-1:", "l99999999999999999999:i1"}) {
    EXPECT_FALSE(Codec<std::vector<int>>::decode(bytes)) << bytes;
  }
  EXPECT_FALSE(Codec<shop::Line>::decode("d3:sku4:stea"));
  EXPECT_FALSE(Codec<shop::Line>::decode("d3:sku4:stea5:count"));
}

TEST(Codec, ReadsAStructThatLostAFieldAndGainedAnOptionalOne) {
  const auto line = Codec<shop::LaterLine>::decode(Codec<shop::Line>::encode({"tea", 2}));
  EXPECT_TRUE(line && line->count == 2 && !line->price);
}

TEST(Codec, DecodesDamagedBytesToNothingOrToAStableValue) {
  std::mt19937 random{1};
  for (int round = 0; round < 5000; ++round) {
    std::string bytes{order_bytes};
    bytes[random() % bytes.size()] = "0159:dilnos"[random() % 11];
    bytes.resize(bytes.size() - random() % 2 * (random() % bytes.size()));
    if (const auto read = Codec<shop::Order>::decode(bytes)) {
      EXPECT_TRUE(Codec<shop::Order>::decode(Codec<shop::Order>::encode(*read)) == read) << bytes;
    }
  }
}

std::string id_of(const Key& key, const std::string& namespace_name = "") {
  const Guard guard{open_store("memory", {.namespace_name = namespace_name}), "refunds"};
  return guard.run(key, [] {}).id;
}

TEST(Key, HasPermanentIds) {
  EXPECT_EQ(id_of("7"), "refunds:2e54e9923cf43c6c590f4be2ca6d8dc0");
  EXPECT_EQ(id_of("7", "shop"), "refunds:77c145ca99b25182ddf3c84e96027067");
  EXPECT_EQ(id_of(Key::of("ab", 7, true)), "refunds:816394156c34b48e8d1f2f1d11ed8236");
  const Job job{open_store("memory"), "report", {.every = 24h}};
  EXPECT_EQ(job.run_at(Job::Time{1767225600s + 5h}, [] {}).id,
            "report:9fde956ddba6dc6d28ac351bc3324d13");
}

TEST(Key, IsOneKeyInAnySpelling) {
  for (const Key& key : {Key{7}, Key{7ULL}, Key{"7"s}, Key{std::string_view{"7"}}, Key::of(7)}) {
    EXPECT_EQ(id_of(key), id_of("7"));
  }
}

TEST(Key, KeepsPartsApart) {
  EXPECT_NE(id_of(Key::of("ab", "c")), id_of(Key::of("a", "bc")));
  EXPECT_NE(id_of(Key::of("a", "b")), id_of("1:a1:b"));
  EXPECT_NE(id_of("a"), id_of("A"));
}

}  // namespace
}  // namespace onceguard
