#include <gtest/gtest.h>

#include "base/crypto.hpp"
#include "base/percent.hpp"
#include "base/varint.hpp"

namespace onceguard {
namespace {

TEST(Varints, AreLeb128AndLeaveWhatFollows) {
  const std::pair<std::uint64_t, std::string_view> cases[]{{0, "00"},
                                                           {127, "7f"},
                                                           {128, "8001"},
                                                           {624'485, "e58e26"},
                                                           {INT64_MAX, "ffffffffffffffff7f"}};
  for (const auto& [number, hex] : cases) {
    std::string bytes;
    append_varint(bytes, number);
    EXPECT_EQ(to_hex(bytes), hex);
    bytes += "rest";
    std::string_view rest = bytes;
    EXPECT_EQ(take_varint(rest), number);
    EXPECT_EQ(rest, "rest");
  }
}

TEST(Varints, AreRefusedIfCutShortOrOver63Bits) {
  std::string largest;
  append_varint(largest, UINT64_MAX);
  EXPECT_EQ(largest.size(), longest_varint);
  for (std::string_view bytes : std::initializer_list<std::string_view>{"", "\x80", largest}) {
    EXPECT_EQ(take_varint(bytes), std::nullopt);
  }
}

TEST(PercentEscapes, AreDecodedOnceAndMustBeWhole) {
  EXPECT_EQ(percent_decode("a+%2f%2F%2541"), "a+//%41");
  for (const char* text : {"%", "a%4", "%4g", "%-1", "% 1"}) {
    EXPECT_EQ(percent_decode(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace onceguard
