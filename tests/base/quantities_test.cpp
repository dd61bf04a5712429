#include <gtest/gtest.h>

#include "base/size.hpp"
#include "base/time.hpp"

namespace onceguard {
namespace {

using namespace std::chrono_literals;

TEST(Durations, AreAWholeNumberAndAUnit) {
  EXPECT_EQ(parse_duration("1500ms"), 1500ms);
  EXPECT_EQ(parse_duration(" 5 S\t"), 5s);
  EXPECT_EQ(parse_duration("2m"), 2min);
  EXPECT_EQ(parse_duration("24h"), 24h);
  EXPECT_EQ(parse_duration("30d"), 720h);
  EXPECT_EQ(parse_duration("0s"), 0s);
  for (const char* text :
       {"", "5", "s", "-1s", "+1s", "1.5s", "1,000ms", "1h30m", "5sec", "1w", "1M"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
}

TEST(Durations, NeverOverflow) {
  EXPECT_EQ(parse_duration("36500d"), longest_duration);
  for (const char* text :
       {"36501d", "3153600000001ms", "9223372036854775807d", "18446744073709551617s"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
}

TEST(Durations, AreWrittenInTheLargestUnitThatDividesThem) {
  for (const char* text : {"0s", "1ms", "1500ms", "90s", "61m", "25h", "36500d"}) {
    EXPECT_EQ(format_duration(parse_duration(text).value_or(1h)), text);
  }
  EXPECT_EQ(format_duration(48h), "2d");
}

TEST(Sizes, AreBinaryOrDecimal) {
  EXPECT_EQ(parse_size("512"), 512U);
  EXPECT_EQ(parse_size("0B"), 0U);
  EXPECT_EQ(parse_size(" 64 kib "), 65'536U);
  EXPECT_EQ(parse_size("1MiB"), 1'048'576U);
  EXPECT_EQ(parse_size("2GiB"), 2'147'483'648U);
  EXPECT_EQ(parse_size("3KB"), 3'000U);
  EXPECT_EQ(parse_size("3MB"), 3'000'000U);
  EXPECT_EQ(parse_size("3GB"), 3'000'000'000U);
  for (const char* text :
       {"", "KiB", "-1", "1.5MiB", "1,024", "1M", "17179869184GiB", "18446744073709551617"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace onceguard
