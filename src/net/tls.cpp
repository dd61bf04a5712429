#include "net/tls.hpp"

#include <boost/asio/ssl.hpp>

#include <cerrno>
#include <cstring>
#include <stdexcept>

#include "base/text.hpp"
#include "net/buffered_stream.hpp"

namespace onceguard::net {

namespace ssl = asio::ssl;

class TlsContext {
 public:
  explicit TlsContext(ssl::context::method method) : context{method} {
    SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
    SSL_CTX_set_options(context.native_handle(), SSL_OP_NO_RENEGOTIATION);
    // An encrypted key is an error, not a prompt on the terminal.
    SSL_CTX_set_default_passwd_cb(context.native_handle(),
                                  [](char*, int, int, void*) { return 0; });
  }

  ssl::context context;
};

namespace {

template <class Load>
void load_file(const std::string& path, std::string_view what, Load load) {
  if (access(path.c_str(), R_OK) != 0) {
    throw std::runtime_error(concat({"cannot read ", path, ": ", std::strerror(errno)}));
  }
  error_code error;
  load(error);
  if (error) throw std::runtime_error(concat({path, " is not ", what, ": ", error.message()}));
}

void load_identity(ssl::context& context, const std::string& certificate, const std::string& key) {
  load_file(certificate, "a PEM certificate",
            [&](error_code& error) { context.use_certificate_chain_file(certificate, error); });
  load_file(key, "the certificate's unencrypted PEM key", [&](error_code& error) {
    context.use_private_key_file(key, ssl::context::pem, error);
    if (!error && SSL_CTX_check_private_key(context.native_handle()) != 1) {
      error.assign(static_cast<int>(ERR_get_error()), asio::error::get_ssl_category());
    }
  });
}

class TlsStream final : public BufferedStream {
 public:
  TlsStream(Loop::Impl& loop, Socket connected, TlsContextPtr tls)
      : BufferedStream(loop, std::move(connected)),
        context_(std::move(tls)),
        tls_(socket(), context_->context) {}

  void accept() {
    tls_.async_handshake(
        ssl::stream_base::server,
        [self = boost::intrusive_ptr{this}](error_code error) { self->on_ready(error); });
  }

  void connect(const std::string& host, std::function<void(std::string_view)> done) {
    SSL* session = tls_.native_handle();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) != 1) {
      SSL_set_tlsext_host_name(session, host.c_str());
      SSL_set1_host(session, host.c_str());
    }
    tls_.async_handshake(ssl::stream_base::client, [self = boost::intrusive_ptr{this},
                                                    done = std::move(done)](error_code error) {
      if (self->is_closed()) return;
      self->on_ready(error);
      done(error ? self->handshake_failure(error) : "");
    });
  }

 private:
  std::string handshake_failure(error_code error) {
    const long verdict = SSL_get_verify_result(tls_.native_handle());
    return concat(
        {"TLS: ", verdict == X509_V_OK ? error.message() : X509_verify_cert_error_string(verdict)});
  }

  void begin_read(std::span<char> space) override {
    // A close without close_notify stays a failure: it may have cut an answer short.
    tls_.async_read_some(asio::buffer(space.data(), space.size()),
                         [self = boost::intrusive_ptr{this}](error_code error, std::size_t size) {
                           self->on_read(error, size);
                         });
  }

  void begin_write(std::string_view bytes) override {
    tls_.async_write_some(asio::buffer(bytes),
                          [self = boost::intrusive_ptr{this}](error_code error, std::size_t size) {
                            self->on_write(error, size);
                          });
  }

  std::size_t write_now(std::string_view /*bytes*/, error_code& /*error*/) override { return 0; }

  void send_end() override {
    // Send close_notify without waiting for the peer's, which would race the read under way.
    SSL* session = tls_.native_handle();
    SSL_set_shutdown(session, SSL_get_shutdown(session) | SSL_RECEIVED_SHUTDOWN);
    tls_.async_shutdown([self = boost::intrusive_ptr{this}](error_code /*error*/) {
      error_code ignored;
      self->socket().shutdown(Socket::shutdown_send, ignored);
    });
    SSL_set_shutdown(session, SSL_get_shutdown(session) & ~SSL_RECEIVED_SHUTDOWN);
  }

  TlsContextPtr context_;
  ssl::stream<Socket&> tls_;
};

}  // namespace

TlsContextPtr make_tls_context(const TlsServerOptions& options) {
  auto tls = std::make_shared<TlsContext>(ssl::context::tls_server);
  load_identity(tls->context, options.certificate_file, options.key_file);
  return tls;
}

TlsContextPtr make_tls_context(const TlsClientOptions& options) {
  auto tls = std::make_shared<TlsContext>(ssl::context::tls_client);
  ssl::context& context = tls->context;
  context.set_verify_mode(options.verify ? ssl::verify_peer : ssl::verify_none);
  if (options.ca_file.empty()) {
    context.set_default_verify_paths();
  } else {
    load_file(options.ca_file, "a PEM file of authorities",
              [&](error_code& error) { context.load_verify_file(options.ca_file, error); });
  }
  if (!options.certificate_file.empty()) {
    load_identity(context, options.certificate_file, options.key_file);
  }
  return tls;
}

StreamPtr make_tls_server_stream(Loop::Impl& loop, Socket socket, TlsContextPtr tls) {
  auto* stream = new TlsStream{loop, std::move(socket), std::move(tls)};
  StreamPtr owner{stream};
  stream->accept();
  return owner;
}

StreamPtr make_tls_client_stream(Loop::Impl& loop, Socket socket, TlsContextPtr tls,
                                 const std::string& host,
                                 std::function<void(std::string_view cause)> done) {
  auto* stream = new TlsStream{loop, std::move(socket), std::move(tls)};
  StreamPtr owner{stream};
  stream->connect(host, std::move(done));
  return owner;
}

}  // namespace onceguard::net
