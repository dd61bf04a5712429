#include "config/sections.hpp"

namespace onceguard::config {
namespace {

std::string read_location(const Setting& setting) {
  std::string text = setting.text();
  return policy::is_url(text) ? text : setting.file_name();
}

}  // namespace

policy::JwtSpec read_jwt(const Setting& setting) {
  const Section section{setting, declared::jwt()};
  policy::JwtSpec jwt;
  section.read("jwks", jwt.jwks, read_location);
  section.read("secret", jwt.secret, &Setting::words);
  section.read("issuer", jwt.issuer, &Setting::words);
  section.read("audience", jwt.audience, &Setting::words);
  section.read("algorithms", jwt.algorithms, &Setting::words);
  section.read("from", jwt.from, &Setting::words);
  section.read("leeway", jwt.leeway, &Setting::duration);
  section.read("refresh", jwt.refresh, &Setting::duration);
  section.read("max_age", jwt.max_age, &Setting::duration);
  section.read("timeout", jwt.timeout, &Setting::duration);
  section.read("ca", jwt.ca, &Setting::file_name);
  return jwt;
}

policy::AuthSpec read_auth(const Setting& setting) {
  const Section section{setting, declared::auth()};
  policy::AuthSpec auth{section.require("url").text()};
  section.read("timeout", auth.timeout, &Setting::duration);
  section.read("ca", auth.ca, &Setting::file_name);
  return auth;
}

}  // namespace onceguard::config
