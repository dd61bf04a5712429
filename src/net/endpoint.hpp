#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace onceguard::net {

struct Endpoint {
  // A name or an address; IPv6 without brackets.
  std::string host;
  std::uint16_t port = 0;

  bool operator==(const Endpoint&) const = default;
};

// Reads "host:port" or "[v6]:port". The port may be left out if there is a default.
std::optional<Endpoint> parse_endpoint(std::string_view text,
                                       std::optional<std::uint16_t> default_port = std::nullopt);

std::string to_string(const Endpoint& endpoint);

}  // namespace onceguard::net
