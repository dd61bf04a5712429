#include "http/message.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "http/syntax.hpp"

namespace onceguard::http {
namespace {

template <class... Names>
bool is_any_of(std::string_view name, const Names&... names) {
  return (iequals(name, names) || ...);
}

}  // namespace

std::optional<std::string_view> find_header(Headers headers, std::string_view name) {
  for (const Header& header : headers) {
    if (iequals(header.name, name)) return header.value;
  }
  return std::nullopt;
}

bool has_token(Headers headers, std::string_view name, std::string_view token) {
  for (const Header& header : headers) {
    if (!iequals(header.name, name)) continue;
    for (std::string_view rest = header.value; !rest.empty();) {
      if (iequals(trim(take_until(rest, ',')), token)) return true;
    }
  }
  return false;
}

HopByHop::HopByHop(Headers headers) {
  for (const Header& header : headers) {
    if (!iequals(header.name, "Connection") || iequals(header.value, "keep-alive")) continue;
    for (std::string_view rest = header.value; !rest.empty();) {
      named_.push_back(to_lower(trim(take_until(rest, ','))));
    }
  }
  std::sort(named_.begin(), named_.end());
}

bool HopByHop::contains(std::string_view name) const {
  return is_any_of(name, "Connection", "Content-Length", "Keep-Alive", "Proxy-Authenticate",
                   "Proxy-Authorization", "Proxy-Connection", "TE", "Trailer", "Transfer-Encoding",
                   "Upgrade") ||
         (!named_.empty() && std::binary_search(named_.begin(), named_.end(), to_lower(name)));
}

bool can_be_sent(const Header& header) {
  return is_http_token(header.name) &&
         std::none_of(header.value.begin(), header.value.end(), [](unsigned char c) {
           return c <= '\r' && (c == '\r' || c == '\n' || c == 0);
         });
}

bool is_reserved_header(std::string_view name) {
  // CGI-style servers read '_' as '-'.
  return istarts_with(name, "Onceguard-") || istarts_with(name, "Onceguard_");
}

}  // namespace onceguard::http
