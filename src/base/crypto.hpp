#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace onceguard {

// 128 bits: the size of a record id's hash, a fingerprint and an owner.
using Digest = std::array<char, 16>;

inline std::string_view bytes_of(const Digest& digest) {
  return {digest.data(), digest.size()};
}

inline const unsigned char* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

// SHA-256, cut to its first 128 bits. Allocates nothing.
class Hasher {
 public:
  Hasher();

  Hasher& add(std::string_view bytes) {
    if (bytes.size() > most_held - held_) [[unlikely]]
      return add_past_the_buffer(bytes);
    held_ += bytes.copy(buffer_.data() + held_, bytes.size());
    return *this;
  }
  // Adds the length as 8 big-endian bytes, then the bytes, so that fields cannot run together.
  Hasher& add_field(std::string_view bytes);
  Digest finish();

 private:
  static constexpr std::size_t block = 64;
  static constexpr std::size_t most_held = 2 * block;

  Hasher& add_past_the_buffer(std::string_view bytes);

  alignas(8) std::array<std::byte, 112> state_;
  // OpenSSL gets only whole blocks, since its own handling of short pieces costs more than hashing
  // them. The last block is room for the padding.
  std::array<char, most_held + block> buffer_{};
  std::size_t held_ = 0;
  std::size_t hashed_ = 0;
};

// HMAC-SHA-256, cut to its first 128 bits.
Digest sign(std::string_view secret, std::string_view message);

// Compares in constant time: the time depends only on the lengths.
bool secrets_equal(std::string_view a, std::string_view b);

// RFC 4648's alphabet for URLs, with or without padding. Empty if the text is anything else.
std::optional<std::string> decode_base64url(std::string_view text);

// The PEM file of the certificate authorities that OpenSSL trusts by default.
const char* default_ca_file();

// From OpenSSL's generator. Thread-safe, and a forked child never repeats its parent.
Digest random_digest();

void append_hex(std::string& out, std::string_view bytes);
std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);

}  // namespace onceguard
