#include <gtest/gtest.h>

#include <string>

#include <onceguard/codec.hpp>

namespace onceguard::detail {
namespace {

TEST(JsonResults, TextNumbersAndBooleansAreReadAsAnOperatorWritesThem) {
  EXPECT_EQ(decode_result<std::string>(R"("ch_\u00e9\"1")"), "ch_\xc3\xa9\"1");
  EXPECT_EQ(decode_result<std::string>(R"("")"), "");
  EXPECT_EQ(decode_result<long>("-17"), -17);
  EXPECT_EQ(decode_result<double>("2.5"), 2.5);
  EXPECT_EQ(decode_result<bool>("false"), false);
  EXPECT_EQ(decode_result<std::string>(R"(s"quoted")"), R"("quoted")");
}

TEST(JsonResults, AValueOfAnotherTypeIsNotRead) {
  for (const char* other : {"17", "null", "{}", "i17", "\"open", ""})
    EXPECT_EQ(decode_result<std::string>(other), std::nullopt) << other;
  for (const char* other : {"2.5", "\"17\"", "null", "true", "4294967296", "s17", ""})
    EXPECT_EQ(decode_result<int>(other), std::nullopt) << other;
  EXPECT_EQ(decode_result<double>("null"), std::nullopt);
  EXPECT_EQ(decode_result<bool>("1"), std::nullopt);
}

}  // namespace
}  // namespace onceguard::detail
