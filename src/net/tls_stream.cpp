#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <new>

#include "base/text.hpp"
#include "net/buffered_stream.hpp"
#include "net/tls_context.hpp"

namespace onceguard::net {
namespace {

// OpenSSL's writes may raise SIGPIPE, which a loop's thread has blocked.
class TlsStream final : public BufferedStream {
 public:
  TlsStream(Loop::Impl& loop, Descriptor connected, const TlsContext& tls, const char* host)
      : BufferedStream(loop, std::move(connected)), session_(SSL_new(tls.get()), SSL_free) {
    SSL* const session = session_.get();
    if (session == nullptr || SSL_set_fd(session, socket()) != 1) throw std::bad_alloc{};
    host == nullptr ? SSL_set_accept_state(session) : SSL_set_connect_state(session);
    if (host != nullptr && X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) != 1) {
      SSL_set_tlsext_host_name(session, host);
      if (SSL_set1_host(session, host) != 1) throw std::bad_alloc{};
    }
  }

  // The kernel counts encrypted bytes, so its counts cannot be compared with the offset.
  Fate fate_of_output(std::uint64_t /*from*/) override { return Fate::may_have_been_read; }

  void offer_http2() override { offer_http2_on(session_.get()); }

  bool chose_http2() const override {
    const unsigned char* name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(session_.get(), &name, &size);
    return std::string_view{reinterpret_cast<const char*>(name), size} == "h2";
  }

 private:
  Step shake_hands() override {
    Step step = attempt([](SSL* session, std::size_t*) { return SSL_do_handshake(session); });
    const long verdict = SSL_get_verify_result(session_.get());
    if (step.status == Step::failed && verdict != X509_V_OK) {
      step.cause = concat({"TLS: ", X509_verify_cert_error_string(verdict)});
    }
    return step;
  }

  // A close without close_notify stays a failure: it may have cut an answer short.
  Step receive(std::span<char> space) override {
    return attempt([space](SSL* session, std::size_t* size) {
      return SSL_read_ex(session, space.data(), space.size(), size);
    });
  }

  Step send(std::string_view bytes) override {
    return attempt([bytes](SSL* session, std::size_t* size) {
      return SSL_write_ex(session, bytes.data(), bytes.size(), size);
    });
  }

  // Zero means that our close_notify has gone, and the peer's is not waited for.
  Step send_end() override {
    if (sent_end_) return {};
    const Step step =
        attempt([](SSL* session, std::size_t*) { return SSL_shutdown(session) < 0 ? -1 : 1; });
    sent_end_ = step.status != Step::blocked;
    return sent_end_ ? BufferedStream::send_end() : step;
  }

  template <class Operation>
  Step attempt(const Operation& operation) {
    ERR_clear_error();
    std::size_t size = 0;
    const int result = operation(session_.get(), &size);
    if (result > 0) return {Step::done, size};
    const int error = SSL_get_error(session_.get(), result);
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return {Step::blocked};
    const bool system_failed = error == SSL_ERROR_SYSCALL && errno != 0;
    return {error == SSL_ERROR_ZERO_RETURN ? Step::ended : Step::failed, 0,
            concat({"TLS: ", system_failed ? error_text() : take_tls_error()})};
  }

  std::unique_ptr<SSL, decltype(&SSL_free)> session_;
  bool sent_end_ = false;
};

}  // namespace

BufferedStream* new_tls_stream(Loop::Impl& loop, Descriptor socket, const TlsContext& tls,
                               const char* host) {
  return new TlsStream{loop, std::move(socket), tls, host};
}

}  // namespace onceguard::net
