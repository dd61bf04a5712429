#include "config/addresses.hpp"

#include "base/text.hpp"
#include "net/url.hpp"

namespace onceguard::config {

net::Endpoint parse_listen(std::string_view text) {
  const auto endpoint = net::parse_endpoint(trim(text));
  if (!endpoint) {
    throw std::invalid_argument(concat({"\"", text,
                                        "\" is no address and port like 127.0.0.1:8080, 0.0.0.0:80 "
                                        "or [::]:8080, and no unix:/path of up to 107 bytes"}));
  }
  return *endpoint;
}

Upstream parse_upstream(std::string_view text) {
  if (istarts_with(trim(text), "unix:")) {
    const auto endpoint = net::parse_endpoint(trim(text));
    if (!endpoint || !endpoint->is_unix())
      throw std::invalid_argument(
          "needs an absolute path of up to 107 bytes, as in unix:/run/a.sock");
    return {*endpoint};
  }
  constexpr std::string_view h2c = "h2c://";
  text = trim(text);
  const bool is_h2c = istarts_with(text, h2c);
  if (!is_h2c && !istarts_with(text, "http://") && !istarts_with(text, "https://")) {
    throw std::invalid_argument(
        "must start with http:// or https://, as in http://127.0.0.1:9000, or with h2c:// for "
        "gRPC and other HTTP/2 without TLS");
  }
  const net::Url url =
      net::parse_url(is_h2c ? concat({"http://", text.substr(h2c.size())}) : std::string{text});
  if (url.target != "/")
    throw std::invalid_argument("cannot have a path or a query: each request keeps its own");
  return {url.endpoint, url.tls, is_h2c};
}

}  // namespace onceguard::config
