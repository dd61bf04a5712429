#include "base/crypto.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <openssl/x509.h>

#include <endian.h>
#include <pthread.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <stdexcept>

namespace onceguard {
namespace {

SHA256_CTX* context_in(std::byte* state) {
  return std::launder(reinterpret_cast<SHA256_CTX*>(state));
}

// One call to the generator costs as much as a whole claim, so each thread draws many at once.
struct RandomPool {
  std::array<Digest, 256> digests;
  std::size_t left;
};
thread_local RandomPool random_pool;

}  // namespace

Hasher::Hasher() {
  static_assert(sizeof(SHA256_CTX) <= sizeof(state_));
  SHA256_Init(new (state_.data()) SHA256_CTX);
}

Hasher& Hasher::add_past_the_buffer(std::string_view bytes) {
  bytes.remove_prefix(bytes.copy(buffer_.data() + held_, most_held - held_));
  const std::size_t in_whole_blocks = bytes.size() / block * block;
  SHA256_Update(context_in(state_.data()), buffer_.data(), most_held);
  SHA256_Update(context_in(state_.data()), bytes.data(), in_whole_blocks);
  hashed_ += most_held + in_whole_blocks;
  buffer_ = {};
  held_ = bytes.copy(buffer_.data(), block, in_whole_blocks);
  return *this;
}

Hasher& Hasher::add_field(std::string_view bytes) {
  const std::uint64_t length = htobe64(bytes.size());
  return add({reinterpret_cast<const char*>(&length), sizeof length}).add(bytes);
}

// The padding is that of FIPS 180-4, section 5.1.1: a one bit, zeros, and the length in bits.
Digest Hasher::finish() {
  const std::uint64_t bits = htobe64(8 * (hashed_ + held_));
  const std::size_t padded = (held_ + sizeof bits) / block * block + block;
  buffer_[held_] = '\x80';
  std::memcpy(&buffer_[padded - sizeof bits], &bits, sizeof bits);
  SHA256_CTX* const context = context_in(state_.data());
  SHA256_Update(context, buffer_.data(), padded);
  std::array<std::uint32_t, sizeof(Digest) / 4> words{};
  for (std::size_t at = 0; at < words.size(); ++at) words[at] = htobe32(context->h[at]);
  return std::bit_cast<Digest>(words);
}

Digest sign(std::string_view secret, std::string_view message) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> full;
  if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), unsigned_data(message),
           message.size(), full.data(), nullptr) == nullptr) {
    throw std::runtime_error("OpenSSL cannot compute an HMAC");
  }
  Digest digest;
  std::memcpy(digest.data(), full.data(), digest.size());
  return digest;
}

bool secrets_equal(std::string_view a, std::string_view b) {
  const Digest first = Hasher{}.add(a).finish();
  const Digest second = Hasher{}.add(b).finish();
  return CRYPTO_memcmp(first.data(), second.data(), first.size()) == 0;
}

std::optional<std::string> decode_base64url(std::string_view text) {
  if (text.find_first_of("+/") != std::string_view::npos) return std::nullopt;
  std::string digits{text.substr(0, text.find_last_not_of('=') + 1)};
  const std::size_t size = digits.size() * 3 / 4;
  std::ranges::replace(digits, '-', '+');
  std::ranges::replace(digits, '_', '/');
  digits.resize((digits.size() + 3) / 4 * 4, '=');
  const auto data = [](std::string& of) { return reinterpret_cast<unsigned char*>(of.data()); };
  std::string bytes(digits.size(), '\0');
  if (EVP_DecodeBlock(data(bytes), data(digits), static_cast<int>(digits.size())) < 0)
    return std::nullopt;
  bytes.resize(size);
  // OpenSSL accepts spaces and stray bits, which would give one token several spellings.
  std::string canonical(digits.size() + 1, '\0');
  canonical.resize(EVP_EncodeBlock(data(canonical), data(bytes), static_cast<int>(size)));
  if (canonical != digits) return std::nullopt;
  return bytes;
}

const char* default_ca_file() {
  const char* const chosen = std::getenv(X509_get_default_cert_file_env());
  return chosen != nullptr && *chosen != '\0' ? chosen : X509_get_default_cert_file();
}

Digest random_digest() {
  RandomPool& pool = random_pool;
  if (pool.left == 0) {
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, [] { random_pool.left = 0; });
    if (RAND_bytes(reinterpret_cast<unsigned char*>(pool.digests.data()), sizeof pool.digests) !=
        1) {
      throw std::runtime_error("OpenSSL has no random bytes");
    }
    pool.left = pool.digests.size();
  }
  return pool.digests[--pool.left];
}

void append_hex(std::string& out, std::string_view bytes) {
  static constexpr auto pairs = [] {
    constexpr std::string_view digits = "0123456789abcdef";
    std::array<std::array<char, 2>, 256> table{};
    for (std::size_t byte = 0; byte < table.size(); ++byte)
      table[byte] = {digits[byte >> 4], digits[byte & 15]};
    return table;
  }();
  out.resize(out.size() + 2 * bytes.size());
  char* at = out.data() + out.size() - 2 * bytes.size();
  for (const unsigned char byte : bytes) at = std::copy_n(pairs[byte].data(), 2, at);
}

std::string to_hex(std::string_view bytes) {
  std::string hex;
  append_hex(hex, bytes);
  return hex;
}

std::optional<std::string> from_hex(std::string_view hex) {
  if (hex.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    const int high = OPENSSL_hexchar2int(hex[at]);
    const int low = OPENSSL_hexchar2int(hex[at + 1]);
    if (high < 0 || low < 0) return std::nullopt;
    bytes.push_back(static_cast<char>(high << 4 | low));
  }
  return bytes;
}

}  // namespace onceguard
