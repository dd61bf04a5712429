#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct evp_pkey_st;

namespace onceguard::formats {

// One key that tokens are checked with. Its type decides which algorithms it serves, so a public
// key can never be taken for an HMAC secret.
struct VerifyingKey {
  enum class Type : std::uint8_t { secret, rsa, p256, p384, p521, edwards };

  Type type = Type::secret;
  // Each is empty if the key does not say.
  std::string id;
  std::string algorithm;
  std::string secret;
  std::shared_ptr<evp_pkey_st> public_key;
};

// Immutable once made, so threads may share it.
using KeySet = std::vector<VerifyingKey>;
using KeySetPtr = std::shared_ptr<const KeySet>;

// Anyone can read a key set at a URL, so a secret in it proves nothing.
enum class SecretKeys : std::uint8_t { taken, skipped };

// Reads a JWK set (RFC 7517), one JWK, public keys and certificates in PEM, or a JSON object of
// such PEMs by key id. It skips keys that are not for signatures, of an unknown type or too short,
// so the set may be empty. Throws std::invalid_argument with the cause for any other text.
KeySet parse_key_set(std::string_view text, SecretKeys secrets);

inline constexpr std::string_view no_usable_key =
    "no public key for signatures: RSA of 2048 bits or more, P-256, P-384, P-521, Ed25519 or Ed448";

}  // namespace onceguard::formats
