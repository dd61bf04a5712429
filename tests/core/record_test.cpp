#include "core/record.hpp"

#include <gtest/gtest.h>

#include "core/record_id.hpp"
#include "core/store.hpp"

// The golden values were worked out apart from this code, from docs/internals/record-format.md.
// Users' stores hold records like them, so they never change.
namespace onceguard::core {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view golden_running =
    "010100000102030405060708090a0b0c0d0e0f0100904e80b8992980f0b252cade70ff";
constexpr std::string_view golden_done =
    "010207000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff"
    "02ac02904e80b8992980f0b25204952259797078b22770616964";

Record running_record() {
  return {.owner = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
          .lease = 10s,
          .window = 24h,
          .hold_for = 48h};
}

Record done_record() {
  Record record = running_record();
  record.state = State::done;
  from_hex("f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff")->copy(record.fingerprint.emplace().data(), 16);
  record.attempt = 2;
  record.sequence = 300;
  record.needs_tombstone = true;
  record.result_size = 4;
  return record;
}

TEST(Record, APlainOneIsWrittenInVersionTwo) {
  EXPECT_EQ(to_hex(encode(running_record())),
            "020100000102030405060708090a0b0c0d0e0f0100904e80b8992980f0b252591cbadb");
  EXPECT_EQ(to_hex(encode(done_record(), "paid")),
            "020207000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff"
            "02ac02904e80b8992980f0b2520495225979b970c3ef70616964");
}

TEST(Record, VersionOneIsReadAsPinned) {
  EXPECT_EQ(decode_head(*from_hex(golden_running)), running_record());
  const std::string bytes = *from_hex(golden_done);
  EXPECT_EQ(decode(bytes).value().record, done_record());
  EXPECT_EQ(decode(bytes).value().result, "paid");
}

TEST(Record, AnyFlippedBitOrChangeOfLengthIsNoticed) {
  for (const std::string_view golden : {golden_running, golden_done}) {
    const std::string bytes = *from_hex(golden);
    EXPECT_FALSE(decode(bytes + 'x'));
    for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
      std::string damaged = bytes;
      damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
      EXPECT_FALSE(decode(damaged)) << "bit " << bit;
      EXPECT_FALSE(decode(bytes.substr(0, bit / 8)));
    }
  }
}

TEST(Record, TheLargestHeadFitsAListing) {
  Record record = done_record();
  record.attempt = record.sequence = (1ULL << 63) - 1;
  record.lease = record.window = record.hold_for = longest_duration;
  record.result_size = 1 << 20;
  const std::string bytes = encode(record, std::string(1 << 20, 'x'));
  EXPECT_EQ(decode_head(bytes.substr(0, ScanRequest::head_size)), record);
}

TEST(RecordId, IsDerivedAsPinned) {
  EXPECT_EQ(KeySpace("", "orders").record_id("", "k1"), "orders:062828d4351107c5b38661f29e345677");
  EXPECT_EQ(KeySpace("shop", "POST /orders/{id}/pay").record_id("ada", "订单-7"),
            "post-orders-id-pay:e3586a09c8f0c94e51b558eba89f501d");
}

TEST(RecordId, FieldsDoNotRunTogether) {
  const KeySpace orders{"", "orders"};
  EXPECT_NE(orders.record_id("ab", "c"), orders.record_id("a", "bc"));
  EXPECT_NE(orders.record_id("", "k"), KeySpace("", "Orders").record_id("", "k"));
}

TEST(RecordId, AnyNameGivesASafeSlug) {
  EXPECT_EQ(KeySpace("", "退款").id_prefix(), "key:");
  EXPECT_EQ(KeySpace("", "~{a}*:b ").id_prefix(), "a-b:");
  EXPECT_TRUE(is_record_id(KeySpace("", std::string(300, 'n')).record_id("", "k")));
  EXPECT_FALSE(is_record_id("~secret:" + std::string(32, '0')));
  EXPECT_FALSE(is_record_id("orders:abc"));
}

}  // namespace
}  // namespace onceguard::core
