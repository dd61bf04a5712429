#include "http/h1/request_checks.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace onceguard::h1 {
namespace {

bool is_host_header(const http::Header& header) {
  return iequals(header.name, "Host");
}

bool is_authority(std::string_view text) {
  return std::none_of(text.begin(), text.end(), [](char c) {
    return c == ' ' || c == '\t' || c == '/' || c == '\\' || c == '@' || c == '?' || c == '#';
  });
}

bool rewrite_absolute_target(http::Head& head) {
  std::string_view rest = head.target;
  if (!istarts_with(rest, "http://") && !istarts_with(rest, "https://")) return false;
  rest.remove_prefix(rest.find("//") + 2);
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
  rest.remove_prefix(authority.size());
  head.target = rest.starts_with('/') ? rest : head.rewritten.emplace_front(concat({"/", rest}));
  std::erase_if(head.headers, is_host_header);
  head.headers.push_back({"Host", authority});
  return !authority.empty() && is_authority(authority);
}

// HTTP itself may not be tunnelled, since the requests inside would pass no route.
bool may_tunnel(http::Headers headers) {
  for (const auto& [name, value] : headers) {
    if (!iequals(name, "Upgrade")) continue;
    for (std::string_view rest = value; !rest.empty();) {
      const std::string_view protocol = trim(take_until(rest, ','));
      if (istarts_with(protocol, "h2") || istarts_with(protocol, "HTTP") ||
          istarts_with(protocol, "TLS")) {
        return false;
      }
    }
  }
  return http::has_token(headers, "Connection", "upgrade");
}

}  // namespace

std::string_view normalise_request(http::Head& head) {
  const bool is_http10 = head.version == "1.0";
  int hosts = 0;
  for (const http::Header& header : head.headers) {
    if (is_host_header(header) && (++hosts > 1 || !is_authority(header.value))) return "bad Host";
    if (!is_http10 && head.has_body && iequals(header.name, "Expect"))
      head.expects_continue |= http::has_token({&header, 1}, "Expect", "100-continue");
    head.wants_tunnel |= !is_http10 && !head.has_body && iequals(header.name, "Upgrade");
  }
  head.wants_tunnel = head.wants_tunnel && may_tunnel(head.headers);
  if (hosts == 0 && !is_http10) return "no Host";
  if (head.method == "CONNECT") return "CONNECT is not served";
  // Servers differ on where a path with '#' ends, which could get it around its route.
  if (head.target.find('#') != std::string_view::npos) return "# in the target";
  if (head.target.starts_with('/') || (head.target == "*" && head.method == "OPTIONS")) return {};
  return rewrite_absolute_target(head) ? "" : "bad target";
}

}  // namespace onceguard::h1
