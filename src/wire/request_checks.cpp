#include "wire/request_checks.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace onceguard::wire {
namespace {

bool is_host_header(const http::Header& header) {
  return iequals(header.name, "Host");
}

bool is_authority(std::string_view text) {
  return std::none_of(text.begin(), text.end(), [](char c) {
    return c == ' ' || c == '\t' || c == '/' || c == '\\' || c == '@' || c == '?' || c == '#';
  });
}

bool rewrite_absolute_target(Head& head) {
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

}  // namespace

bool normalise_request(Head& head) {
  int hosts = 0;
  for (const http::Header& header : head.headers) {
    if (is_host_header(header) && (++hosts > 1 || !is_authority(header.value))) return false;
  }
  // Servers differ on where a path with '#' ends, which could get it around its route.
  if ((hosts == 0 && head.is_http11) || head.method == "CONNECT" ||
      head.target.find('#') != std::string_view::npos) {
    return false;
  }
  if (head.target == "*") return head.method == "OPTIONS";
  return head.target.starts_with('/') || rewrite_absolute_target(head);
}

bool expects_continue(const Head& request) {
  return request.has_expect && request.has_body && request.is_http11 &&
         http::has_token(request.headers, "Expect", "100-continue");
}

}  // namespace onceguard::wire
