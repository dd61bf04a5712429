#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>

#include "net/tls.hpp"

namespace onceguard::net {

class TlsContext {
 public:
  explicit TlsContext(const SSL_METHOD* method);

  SSL_CTX* get() const { return context_.get(); }

  std::vector<std::string> names_for_addresses;

 private:
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_;
};

// One context may serve connections with and without HTTP/2, so ALPN is set for each.
void offer_http2_on(SSL* session);

// Describes the first of this thread's OpenSSL errors, and clears them.
std::string take_tls_error();

}  // namespace onceguard::net
