#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <ostream>
#include <string>

#include "stores/client.hpp"

#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

namespace onceguard::test {

struct StoreUnderTest {
  std::string name;
  // Called on the main thread before each test. Tests use keys of their own, so it may name the
  // same store every time. Give it a time-out that suits a loaded machine.
  std::function<std::string()> url;
  // Whether two backends with one URL see the same records.
  bool shareable = true;

  friend std::ostream& operator<<(std::ostream& out, const StoreUnderTest& store) {
    return out << store.name;
  }
};

// What core::Store promises. Link store_contract, and in namespace onceguard::test write:
//
//   INSTANTIATE_TEST_SUITE_P(Mine, StoreContract, testing::Values(StoreUnderTest{"mine", url}));
class StoreContract : public testing::TestWithParam<StoreUnderTest> {
 protected:
  StoreContract();

  // Another backend on the same records, where there can be one.
  StoreClient& peer() { return peer_ ? *peer_ : store; }

  const std::string url;
  // Starts every key of this test.
  const std::string prefix;
  const std::string key;
  StoreClient store;

 private:
  std::optional<StoreClient> peer_;
};

}  // namespace onceguard::test
