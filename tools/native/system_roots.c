/* Debian's OpenSSL looks for the trusted authorities where only Debian keeps them. The linker sends
 * that look-up here. $SSL_CERT_FILE still comes first. */
#include <unistd.h>

const char* __wrap_X509_get_default_cert_file(void) {
  static const char* const places[] = {
      "/etc/pki/tls/certs/ca-bundle.crt", /* Red Hat, Amazon Linux */
      "/etc/ssl/ca-bundle.pem",           /* SUSE */
  };
  for (size_t at = 0; at < sizeof places / sizeof *places; ++at) {
    if (access(places[at], R_OK) == 0) return places[at];
  }
  return "/etc/ssl/certs/ca-certificates.crt";
}
