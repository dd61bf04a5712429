#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "net/tls.hpp"

namespace onceguard::stores {

// The "name=value&..." of a store URL. Each take_* removes a setting, and throws OpenError if its
// value is not of that kind.
class UrlSettings {
 public:
  explicit UrlSettings(std::string_view query = {});

  std::optional<std::string> take_text(std::string_view name);
  std::optional<Duration> take_duration(std::string_view name);
  std::optional<std::size_t> take_size(std::string_view name);
  std::optional<std::uint32_t> take_count(std::string_view name);
  std::optional<bool> take_flag(std::string_view name);
  // Empty unless one of the `tls_` settings is given.
  std::optional<net::TlsClientOptions> take_tls();

  // Throws OpenError if a setting was not taken, naming the ones that were asked for.
  void reject_the_rest() const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
  std::string known_names_;
};

// scheme://[user[:password]@]host[:port][,host[:port]...][/path][?settings], with escapes decoded.
struct ServerUrl {
  std::string scheme;  // in lower case
  std::string user;
  std::string password;
  std::vector<std::string> hosts;  // each as "host[:port]"
  std::string path;                // without its first '/'
  UrlSettings settings;
};

// The password ends at the URL's last '@', so it may hold any character unescaped but '%'.
// Throws OpenError.
ServerUrl parse_server_url(std::string_view url);

}  // namespace onceguard::stores
