#include "policy/credential_names.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/text.hpp"
#include "policy/tracking_cookies.hpp"

namespace onceguard::policy {
namespace {

using namespace std::string_view_literals;

// Header names are compared in lower case, without '-' and '_'.
constexpr std::array credential_endings{"authorization"sv, "authentication"sv, "auth"sv,
                                        "cookie"sv,        "token"sv,          "jwt"sv,
                                        "jwtassertion"sv,  "jwtpayload"sv,     "secret"sv,
                                        "password"sv,      "session"sv,        "sessionid"sv,
                                        "apikey"sv,        "accesskey"sv,      "appkey"sv,
                                        "authkey"sv,       "clientkey"sv,      "secretkey"sv,
                                        "functionskey"sv,  "sessionkey"sv,     "subscriptionkey"sv};
constexpr std::array name_endings{
    "user"sv,     "userid"sv,         "username"sv,    "email"sv,         "tenant"sv,
    "tenantid"sv, "oidcidentity"sv,   "account"sv,     "accountid"sv,     "userinfo"sv,
    "userkey"sv,  "principal"sv,      "principalid"sv, "principalname"sv, "clientcert"sv,
    "clientid"sv, "consumerid"sv,     "customerid"sv,  "memberid"sv,      "merchantid"sv,
    "orgid"sv,    "organizationid"sv, "appid"sv,       "openid"sv,        "deviceid"sv};
// Such headers change with each request, so counting them would make a retry a new caller.
constexpr std::array one_time_marks{"csrf"sv,    "xsrf"sv,    "captcha"sv, "turnstile"sv,
                                    "idempot"sv, "submit"sv,  "request"sv, "trace"sv,
                                    "replay"sv,  "secfetch"sv};

constexpr bool is_separator(char c) {
  return c == '-' || c == '_';
}

// A name's last four letters, with the very last in the lowest byte.
constexpr std::uint32_t tail_of(std::string_view name) {
  std::uint32_t tail = 0;
  for (int shift = 0; shift < 32 && !name.empty(); name.remove_suffix(1)) {
    if (is_separator(name.back())) continue;
    tail |= std::uint32_t{static_cast<unsigned char>(to_lower(name.back()))} << shift;
    shift += 8;
  }
  return tail;
}

// Every header of every request is looked up, and the last letters rule most of them out.
bool may_have_ending(std::string_view name) {
  static constexpr auto place_of = [](std::uint32_t tail) { return tail * 2654435761U >> 22; };
  static constexpr auto tails = [] {
    std::array<bool, 1024> table{};
    for (const std::string_view ending : credential_endings)
      table[place_of(tail_of(ending))] = true;
    for (const std::string_view ending : name_endings) table[place_of(tail_of(ending))] = true;
    return table;
  }();
  const std::uint32_t tail = tail_of(name);
  // The shortest ending has three letters.
  return tails[place_of(tail)] || tails[place_of(tail & 0xffffff)];
}

}  // namespace

HeaderRole role_of_header(std::string_view name) {
  if (!may_have_ending(name)) return HeaderRole::none;
  std::array<char, 64> buffer;
  std::size_t size = 0;
  for (const char c : name.substr(name.size() - std::min(name.size(), buffer.size()))) {
    if (!is_separator(c)) buffer[size++] = to_lower(c);
  }
  if (size == 0) return HeaderRole::none;
  const std::string_view plain{buffer.data(), size};
  const auto ends_it = [plain](std::string_view ending) {
    return plain.back() == ending.back() && plain.ends_with(ending);
  };
  const bool is_credential = std::ranges::any_of(credential_endings, ends_it);
  if (!is_credential && std::ranges::none_of(name_endings, ends_it)) return HeaderRole::none;
  const auto is_in_it = [plain](std::string_view mark) { return plain.find(mark) != plain.npos; };
  // X-Auth-Request-User and the like come from an auth proxy, and do not change between requests.
  if (!plain.starts_with("xauthrequest") && std::ranges::any_of(one_time_marks, is_in_it))
    return HeaderRole::none;
  return is_credential ? HeaderRole::credential : HeaderRole::name;
}

bool is_tracking_cookie(std::string_view name) {
  return std::ranges::any_of(tracking_cookies, [name](std::string_view pattern) {
    if (pattern.back() != '*') return name == pattern;
    return name.starts_with(pattern.substr(0, pattern.size() - 1));
  });
}

}  // namespace onceguard::policy
