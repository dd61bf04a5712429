#include "base/text.hpp"

#include <gtest/gtest.h>

#include <string>

namespace onceguard {
namespace {

TEST(Iequals, TakesOnlyAsciiLettersForEachOtherAtEveryPlace) {
  for (const std::size_t size : {1, 3, 4, 5, 7, 8, 9, 17}) {
    for (std::size_t at = 0; at < size; ++at) {
      std::string a(size, 'q');
      std::string b(size, 'Q');
      for (int pair = 0; pair < 1 << 16; ++pair) {
        a[at] = static_cast<char>(pair >> 8);
        b[at] = static_cast<char>(pair);
        ASSERT_EQ(iequals(a, b), to_lower(a[at]) == to_lower(b[at])) << size << " " << at;
      }
    }
  }
}

}  // namespace
}  // namespace onceguard
