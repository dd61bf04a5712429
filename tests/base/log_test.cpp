#include "base/log.hpp"

#include <gtest/gtest.h>

#include <array>

namespace onceguard::log {
namespace {

std::string line_with(std::string_view value) {
  const std::array<Field, 2> fields{{{"a", value}, {"b", "2"}}};
  return as_text("it happened", fields);
}

TEST(Log, PlainValuesAreBare) {
  EXPECT_EQ(line_with("orders:7/订单"), "it happened a=orders:7/订单 b=2");
}

TEST(Log, NoValueCanForgeAFieldOrALine) {
  EXPECT_EQ(line_with(""), R"(it happened a="" b=2)");
  EXPECT_EQ(line_with("x y"), R"(it happened a="x y" b=2)");
  EXPECT_EQ(line_with("b=3"), R"(it happened a="b=3" b=2)");
  EXPECT_EQ(line_with("\"\\"), R"(it happened a="\"\\" b=2)");
  EXPECT_EQ(line_with({"\r\n\0\x1b\x7f", 5}), R"(it happened a="\x0d\x0a\x00\x1b\x7f" b=2)");
}

}  // namespace
}  // namespace onceguard::log
