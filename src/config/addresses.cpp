#include "config/addresses.hpp"

#include "base/text.hpp"

namespace onceguard::config {

net::Endpoint parse_listen(std::string_view text) {
  const auto endpoint = net::parse_endpoint(trim(text));
  if (!endpoint) {
    throw std::invalid_argument(concat(
        {"\"", text, "\" is no address and port like 127.0.0.1:8080, 0.0.0.0:80 or [::]:8080"}));
  }
  return *endpoint;
}

// No message repeats the URL, which may hold a password.
Upstream parse_upstream(std::string_view url) {
  url = trim(url);
  const bool tls = istarts_with(url, "https://");
  if (!tls && !istarts_with(url, "http://")) {
    throw std::invalid_argument("must start with http:// or https://, as in http://127.0.0.1:9000");
  }
  url.remove_prefix(url.find("//") + 2);
  if (url.ends_with('/')) url.remove_suffix(1);
  if (url.find('@') != std::string_view::npos) {
    throw std::invalid_argument("cannot hold a user name or a password");
  }
  if (url.find_first_of("/?#") != std::string_view::npos) {
    throw std::invalid_argument("cannot have a path or a query: each request keeps its own");
  }
  const auto endpoint = net::parse_endpoint(url, static_cast<std::uint16_t>(tls ? 443 : 80));
  if (!endpoint || endpoint->port == 0) {
    throw std::invalid_argument("needs a host, and a port from 1 to 65535 if it has one");
  }
  return {*endpoint, tls};
}

}  // namespace onceguard::config
