#include <gtest/gtest.h>
#include <openssl/sha.h>

#include <array>
#include <random>
#include <string>

#include "base/crypto.hpp"

namespace onceguard {
namespace {

TEST(Hasher, GivesTheStartOfSha256ForEveryLengthHoweverItIsCut) {
  std::mt19937 random{1};
  std::string message;
  for (; message.size() < 700; message += static_cast<char>(random())) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> wanted{};
    SHA256(unsigned_data(message), message.size(), wanted.data());
    for (const std::size_t longest_piece : {1, 9, 70, 200, 700}) {
      Hasher hasher;
      for (std::size_t at = 0; at < message.size();) {
        const std::size_t size = random() % (longest_piece + 1);
        hasher.add(std::string_view{message}.substr(at, size));
        at += size;
      }
      ASSERT_EQ(bytes_of(hasher.finish()), std::string(wanted.begin(), wanted.begin() + 16))
          << message.size() << " bytes in pieces of up to " << longest_piece;
    }
  }
}

}  // namespace
}  // namespace onceguard
