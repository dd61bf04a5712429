#pragma once

#include <memory>
#include <string>
#include <vector>

namespace onceguard::net {

// Certificates and settings for TLS 1.2 or later. One may serve many loops.
class TlsContext;
using TlsContextPtr = std::shared_ptr<TlsContext>;

struct TlsServerOptions {
  std::string certificate_file;  // PEM, with its chain
  std::string key_file;
};

struct TlsClientOptions {
  // Checks the chain and the host name.
  bool verify = true;
  // Trusted instead of the system's authorities.
  std::string ca_file;
  // For servers that ask the client for a certificate.
  std::string certificate_file;
  std::string key_file;
  // A server that is reached by its address may have the certificate of one of these names instead.
  std::vector<std::string> names_for_addresses;
};

// Both throw std::runtime_error, naming the file and the cause.
TlsContextPtr make_tls_context(const TlsServerOptions& options);
TlsContextPtr make_tls_context(const TlsClientOptions& options);

}  // namespace onceguard::net
