#include "formats/key_set.hpp"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "formats/json_tree.hpp"
#include "formats/openssl_handle.hpp"

namespace onceguard::formats {
namespace {

using Type = VerifyingKey::Type;
using ParamBuilder = Handle<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free>;

constexpr int least_rsa_bits = 2048;
constexpr std::size_t shortest_secret = 16;
constexpr std::size_t deepest_key_set = 8;

std::optional<Type> type_of(const EVP_PKEY* key) {
  if (key == nullptr) return std::nullopt;
  const int bits = EVP_PKEY_get_bits(key);
  const auto is = [key](const char* name) { return EVP_PKEY_is_a(key, name) == 1; };
  if (is("RSA") && bits >= least_rsa_bits) return Type::rsa;
  if (is("ED25519") || is("ED448")) return Type::edwards;
  if (is("EC") && bits == 256) return Type::p256;
  if (is("EC") && bits == 384) return Type::p384;
  if (is("EC") && bits == 521) return Type::p521;
  return std::nullopt;
}

// Takes ownership of `made`, which may be null.
void add_public(KeySet& keys, VerifyingKey key, EVP_PKEY* made) {
  key.public_key = {made, EVP_PKEY_free};
  const auto type = type_of(made);
  if (!type) return;
  key.type = *type;
  keys.push_back(std::move(key));
}

std::string bytes_in(const JsonTree& jwk, std::string_view name) {
  return decode_base64url(jwk.string(name)).value_or("");
}

EVP_PKEY* make_key(const char* type, const ParamBuilder& builder) {
  const Handle<OSSL_PARAM, OSSL_PARAM_free> parameters{OSSL_PARAM_BLD_to_param(builder.get())};
  const Handle<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context{
      EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr)};
  EVP_PKEY* key = nullptr;
  if (parameters && context && EVP_PKEY_fromdata_init(context.get()) == 1)
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  return key;
}

EVP_PKEY* public_key_of(const JsonTree& jwk) {
  const std::string_view type = jwk.string("kty");
  const std::string curve{jwk.string("crv")};
  const ParamBuilder builder{OSSL_PARAM_BLD_new()};
  if (!builder) return nullptr;
  if (type == "RSA") {
    const BigNumber modulus{big_number(bytes_in(jwk, "n"))};
    const BigNumber exponent{big_number(bytes_in(jwk, "e"))};
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
    return make_key("RSA", builder);
  }
  if (type == "OKP") {
    const std::string point = bytes_in(jwk, "x");
    return EVP_PKEY_new_raw_public_key_ex(nullptr, curve.c_str(), nullptr, unsigned_data(point),
                                          point.size());
  }
  if (type != "EC" || (curve != "P-256" && curve != "P-384" && curve != "P-521")) return nullptr;
  const std::size_t size = curve == "P-256" ? 32 : (curve == "P-384" ? 48 : 66);
  std::string point = "\x04";
  for (const std::string& coordinate : {bytes_in(jwk, "x"), bytes_in(jwk, "y")}) {
    // Some libraries leave out the leading zeros.
    point.append(size - std::min(size, coordinate.size()), '\0').append(coordinate);
  }
  OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0);
  OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(),
                                   point.size());
  return make_key("EC", builder);
}

void add_jwk(KeySet& keys, const JsonTree& jwk, SecretKeys secrets) {
  if (!jwk.string("use").empty() && jwk.string("use") != "sig") return;
  VerifyingKey key{.id = std::string{jwk.string("kid")},
                   .algorithm = std::string{jwk.string("alg")}};
  if (jwk.string("kty") != "oct") return add_public(keys, std::move(key), public_key_of(jwk));
  key.secret = bytes_in(jwk, "k");
  if (secrets == SecretKeys::taken && key.secret.size() >= shortest_secret)
    keys.push_back(std::move(key));
}

void add_pem(KeySet& keys, std::string_view text, const std::string& id = {}) {
  using Input = Handle<BIO, BIO_free_all>;
  const auto open = [text] {
    return Input{BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))};
  };
  // Without this, an encrypted block would ask the terminal for a password.
  pem_password_cb* const no_password = [](char*, int, int, void*) { return -1; };
  const Input for_keys = open();
  while (EVP_PKEY* key = PEM_read_bio_PUBKEY(for_keys.get(), nullptr, no_password, nullptr))
    add_public(keys, {.id = id}, key);
  const Input for_certificates = open();
  while (const Handle<X509, X509_free> certificate{
      PEM_read_bio_X509(for_certificates.get(), nullptr, no_password, nullptr)}) {
    add_public(keys, {.id = id}, X509_get_pubkey(certificate.get()));
  }
}

constexpr std::string_view pem_start = "-----BEGIN ";

// Firebase publishes its keys as {"<kid>": "<certificate in PEM>"}.
bool is_map_of_pems(const JsonTree& json) {
  return json.kind == JsonTree::Kind::object &&
         std::ranges::all_of(json.children, [](const JsonTree& child) {
           return child.text.starts_with(pem_start);
         });
}

}  // namespace

KeySet parse_key_set(std::string_view text, SecretKeys secrets) {
  KeySet keys;
  const ParsedJson json = parse_json(text, deepest_key_set);
  if (const JsonTree* list = json.root.member("keys")) {
    for (const JsonTree& jwk : list->children) add_jwk(keys, jwk, secrets);
  } else if (json.root.member("kty") != nullptr) {
    add_jwk(keys, json.root, secrets);
  } else if (json.root.member("jwks_uri") != nullptr) {
    throw std::invalid_argument("is a discovery document; name the URL in its jwks_uri");
  } else if (is_map_of_pems(json.root)) {
    for (const JsonTree& pem : json.root.children) add_pem(keys, pem.text, pem.name);
  } else if (const std::size_t start = text.find(pem_start); start != std::string_view::npos) {
    add_pem(keys, text.substr(start));
  } else {
    throw std::invalid_argument("is neither a JWK set nor PEM");
  }
  // Clear OpenSSL's error queue, or TLS on this thread would mistake these errors for its own.
  ERR_clear_error();
  return keys;
}

}  // namespace onceguard::formats
