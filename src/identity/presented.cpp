#include "identity/presented.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/json.hpp"
#include "formats/jwt.hpp"
#include "formats/mcp.hpp"
#include "http/address.hpp"
#include "identity/parsed_request.hpp"
#include "policy/credential_names.hpp"

namespace onceguard::identity {
namespace {

bool is_key_source(const policy::Route& route, formats::Source::Kind kind, std::string_view name) {
  return std::ranges::any_of(route.key, [&](const formats::Source& source) {
    return source.kind == kind && iequals(source.name, name);
  });
}

bool comes_before(const Presented& a, const Presented& b) {
  if (a.kind != b.kind) return a.kind < b.kind;
  return std::ranges::lexicographical_compare(a.name, b.name, [](char x, char y) {
    return static_cast<unsigned char>(to_lower(x)) < static_cast<unsigned char>(to_lower(y));
  });
}

// A client that reconnects has a new session, so that counts only where there is no credential.
// Mcp-Param-* headers only repeat the call's arguments.
void leave_out_mcp_headers(std::vector<Presented>& all) {
  const auto is_session = [](const Presented& one) {
    return iequals(one.name, formats::mcp_session_header);
  };
  std::erase_if(all, [](const Presented& one) { return istarts_with(one.name, "Mcp-Param-"); });
  if (std::ranges::any_of(all,
                          [&](const Presented& one) { return one.is_secret && !is_session(one); }))
    std::erase_if(all, is_session);
}

}  // namespace

std::vector<Presented> presented_by(http::Headers headers, const policy::Route& route) {
  std::vector<Presented> all;
  const auto add_cookie = [&](std::string_view name, std::string_view value) {
    if ((name.empty() && value.empty()) || name == policy::guest_cookie ||
        policy::is_tracking_cookie(name) ||
        is_key_source(route, formats::Source::Kind::cookie, name)) {
      return;
    }
    all.push_back({Presented::Kind::cookie, name, value, value.size() >= shortest_secret_cookie});
  };
  for (const http::Header& header : headers) {
    const std::string_view value = trim(header.value);
    if (value.empty()) continue;
    if (iequals(header.name, "Authorization")) {
      all.push_back({Presented::Kind::authorization, "Authorization", value, true});
    } else if (iequals(header.name, "X-API-Key")) {
      all.push_back({Presented::Kind::api_key, "X-API-Key", value, true});
    } else if (iequals(header.name, "Cookie")) {
      for_each_cookie(value, add_cookie);
    } else if (const policy::HeaderRole role = policy::role_of_header(header.name);
               role != policy::HeaderRole::none &&
               !is_key_source(route, formats::Source::Kind::header, header.name)) {
      all.push_back(
          {Presented::Kind::header, header.name, value, role == policy::HeaderRole::credential});
    }
  }
  if (route.mode == policy::Mode::mcp) leave_out_mcp_headers(all);
  if (!std::ranges::is_sorted(all, comes_before)) std::ranges::stable_sort(all, comes_before);
  return all;
}

std::optional<Subject> subject_in(std::string_view value) {
  // A JWT starts with `{"` in base64.
  if (value.find("eyJ") == std::string_view::npos) return std::nullopt;
  value = value.substr(value.rfind(' ') + 1);
  if (!value.starts_with("eyJ")) return std::nullopt;
  auto token = formats::parse_jwt(value);
  if (!token) return std::nullopt;
  static const formats::Source claim = formats::parse_source("jwt:sub");
  constexpr std::size_t deepest_claim = 32;
  formats::Lookup subject = formats::find_in_json(token->claims, claim, deepest_claim);
  if (subject.state != formats::Lookup::State::present || subject.text.empty()) return std::nullopt;
  return Subject{std::move(token->issuer), std::move(subject.text)};
}

std::string site_of(http::Headers headers) {
  std::string host = http::host_name(http::find_header(headers, "Host").value_or(""));
  const auto is_numeric = [](char c) { return c == '.' || (c >= '0' && c <= '9'); };
  if (host.starts_with('[') || host.find('.') == std::string::npos ||
      std::ranges::all_of(host, is_numeric))
    host.clear();
  return host;
}

Browser browser_behind(http::Headers headers) {
  const auto value_of = [headers](std::string_view name) {
    return http::find_header(headers, name).value_or("");
  };
  // Over plain HTTP, browsers send only the second.
  const std::string_view mode = value_of("Sec-Fetch-Mode");
  if (mode == "navigate" || value_of("Upgrade-Insecure-Requests") == "1")
    return Browser::navigating;
  // Java's own HTTP client asks for HTML too.
  const bool wants_page =
      value_of("Accept").starts_with("text/html") && !value_of("User-Agent").starts_with("Java");
  return wants_page && mode.empty() ? Browser::likely : Browser::no;
}

}  // namespace onceguard::identity
