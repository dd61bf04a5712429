#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <array>
#include <new>
#include <stdexcept>

#include "base/text.hpp"
#include "net/descriptor.hpp"
#include "net/tls_context.hpp"

namespace onceguard::net {
namespace {

template <class Load>
void load_file(const std::string& path, std::string_view what, Load load) {
  if (access(path.c_str(), R_OK) != 0) {
    throw std::runtime_error(concat({"cannot read ", path, ": ", error_text()}));
  }
  ERR_clear_error();
  if (!load()) throw std::runtime_error(concat({path, " is not ", what, ": ", take_tls_error()}));
}

void load_identity(SSL_CTX* context, const std::string& certificate, const std::string& key) {
  load_file(certificate, "a PEM certificate",
            [&] { return SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) == 1; });
  load_file(key, "the certificate's unencrypted PEM key", [&] {
    return SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) == 1 &&
           SSL_CTX_check_private_key(context) == 1;
  });
}

// In ALPN's format, the preferred one first.
constexpr std::array<unsigned char, 12> http_versions{2,   'h', '2', 8,   'h', 't',
                                                      't', 'p', '/', '1', '.', '1'};

int choose_protocol(SSL* session, const unsigned char** chosen, unsigned char* chosen_size,
                    const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  const bool agrees =
      SSL_get_app_data(session) != nullptr &&
      SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size, http_versions.data(),
                            http_versions.size(), offered, offered_size) == OPENSSL_NPN_NEGOTIATED;
  return agrees ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

int accept_name_for_address(int is_valid, X509_STORE_CTX* chain) {
  if (X509_STORE_CTX_get_error(chain) != X509_V_ERR_IP_ADDRESS_MISMATCH) return is_valid;
  const auto* session =
      static_cast<SSL*>(X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx()));
  const auto* tls = static_cast<TlsContext*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(session)));
  for (const std::string& name : tls->names_for_addresses) {
    if (X509_check_host(X509_STORE_CTX_get0_cert(chain), name.data(), name.size(), 0, nullptr) != 1)
      continue;
    X509_STORE_CTX_set_error(chain, X509_V_OK);
    return 1;
  }
  return 0;
}

}  // namespace

void offer_http2_on(SSL* session) {
  // A server's session is only marked, for choose_protocol.
  const bool is_set =
      SSL_is_server(session) == 1
          ? SSL_set_app_data(session, session) == 1
          : SSL_set_alpn_protos(session, http_versions.data(), http_versions.size()) == 0;
  if (!is_set) throw std::bad_alloc{};
}

std::string take_tls_error() {
  const char* const reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection broke";
}

TlsContext::TlsContext(const SSL_METHOD* method) : context_(SSL_CTX_new(method), SSL_CTX_free) {
  if (!context_) throw std::runtime_error(take_tls_error());
  SSL_CTX_set_min_proto_version(get(), TLS1_2_VERSION);
  SSL_CTX_set_options(get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                              SSL_MODE_RELEASE_BUFFERS);
  // An encrypted key is an error, not a prompt on the terminal.
  SSL_CTX_set_default_passwd_cb(get(), [](char*, int, int, void*) { return 0; });
}

TlsContextPtr make_tls_context(const TlsServerOptions& options) {
  auto tls = std::make_shared<TlsContext>(TLS_server_method());
  load_identity(tls->get(), options.certificate_file, options.key_file);
  SSL_CTX_set_alpn_select_cb(tls->get(), choose_protocol, nullptr);
  return tls;
}

TlsContextPtr make_tls_context(const TlsClientOptions& options) {
  auto tls = std::make_shared<TlsContext>(TLS_client_method());
  SSL_CTX* const context = tls->get();
  tls->names_for_addresses = options.names_for_addresses;
  SSL_CTX_set_app_data(context, tls.get());
  SSL_CTX_set_verify(context, options.verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE,
                     accept_name_for_address);
  if (options.ca_file.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    load_file(options.ca_file, "a PEM file of authorities",
              [&] { return SSL_CTX_load_verify_file(context, options.ca_file.c_str()) == 1; });
  }
  if (!options.certificate_file.empty()) {
    load_identity(context, options.certificate_file, options.key_file);
  }
  return tls;
}

}  // namespace onceguard::net
