#include "stores/url.hpp"

#include "base/percent.hpp"
#include "base/size.hpp"
#include "base/text.hpp"
#include "stores/backend.hpp"

namespace onceguard::stores {
namespace {

std::string decoded(std::string_view text, std::string_view what) {
  std::optional<std::string> plain = percent_decode(text);
  if (!plain) {
    throw OpenError(concat({what, " has a '%' that starts no escape; write it as %25"}));
  }
  return std::move(*plain);
}

template <class Parse>
auto parsed(const std::optional<std::string>& text, std::string_view name, std::string_view kind,
            Parse parse) -> decltype(parse("")) {
  if (!text) return std::nullopt;
  const auto value = parse(*text);
  if (!value) throw OpenError(concat({name, " must be ", kind}));
  return value;
}

std::optional<bool> parse_flag(std::string_view text) {
  if (iequals(text, "true")) return true;
  if (iequals(text, "false")) return false;
  return std::nullopt;
}

}  // namespace

UrlSettings::UrlSettings(std::string_view query) {
  while (!query.empty()) {
    std::string_view value = take_until(query, '&');
    const std::string name = to_lower(take_until(value, '='));
    if (!name.empty() && !values_.emplace(name, decoded(value, "a setting")).second) {
      throw OpenError("the URL gives a setting twice");
    }
  }
}

std::optional<std::string> UrlSettings::take_text(std::string_view name) {
  append(known_names_, {known_names_.empty() ? "" : ", ", name});
  const auto found = values_.find(name);
  if (found == values_.end()) return std::nullopt;
  return std::move(values_.extract(found).mapped());
}

std::optional<Duration> UrlSettings::take_duration(std::string_view name) {
  return parsed(take_text(name), name, "a duration such as 1500ms or 5s", parse_duration);
}

std::optional<std::size_t> UrlSettings::take_size(std::string_view name) {
  return parsed(take_text(name), name, "a size such as 64KiB or 1MiB", parse_size);
}

std::optional<std::uint32_t> UrlSettings::take_count(std::string_view name) {
  return parsed(take_text(name), name, "a whole number", parse_integer<std::uint32_t>);
}

std::optional<bool> UrlSettings::take_flag(std::string_view name) {
  return parsed(take_text(name), name, "true or false", parse_flag);
}

std::optional<net::TlsClientOptions> UrlSettings::take_tls() {
  const std::optional<bool> verify = take_flag("tls_verify");
  net::TlsClientOptions tls{verify.value_or(true), take_text("tls_ca").value_or(""),
                            take_text("tls_cert").value_or(""), take_text("tls_key").value_or("")};
  if (tls.certificate_file.empty() != tls.key_file.empty())
    throw OpenError("tls_cert and tls_key must be given together");
  if (!verify && tls.ca_file.empty() && tls.key_file.empty()) return std::nullopt;
  return tls;
}

void UrlSettings::reject_the_rest() const {
  if (values_.empty()) return;
  throw OpenError(concat(
      {"unknown setting '", values_.begin()->first, "' in the URL; it takes ", known_names_}));
}

ServerUrl parse_server_url(std::string_view url) {
  ServerUrl parts;
  parts.scheme = to_lower(take_until(url, ':'));
  if (!url.starts_with("//")) {
    throw OpenError(concat({"the URL must start with ", parts.scheme, "://"}));
  }
  url.remove_prefix(2);
  if (const auto at = url.rfind('@'); at != std::string_view::npos) {
    std::string_view credentials = url.substr(0, at);
    parts.user = decoded(take_until(credentials, ':'), "the user");
    parts.password = decoded(credentials, "the password");
    url.remove_prefix(at + 1);
  }
  std::string_view location = take_until(url, '?');
  parts.settings = UrlSettings{url};
  for (std::string_view hosts = take_until(location, '/'); !hosts.empty();) {
    parts.hosts.push_back(decoded(take_until(hosts, ','), "the host"));
  }
  if (parts.hosts.empty()) throw OpenError("the URL names no host");
  parts.path = decoded(location, "the path");
  return parts;
}

}  // namespace onceguard::stores
