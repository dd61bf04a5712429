#include "observe/reading.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/form.hpp"
#include "http/address.hpp"
#include "identity/parsed_request.hpp"
#include "identity/presented.hpp"
#include "observe/bodies.hpp"

namespace onceguard::observe {
namespace {

// The product that a User-Agent starts with, without its version.
std::string client_behind(std::string_view user_agent) {
  const std::string_view product = user_agent.substr(0, user_agent.find_first_of("/ ("));
  if (product == "Mozilla") return "browser";
  return std::string{is_word(product) ? product : "unknown"};
}

// A request may have any number of cookies.
void add_credential(std::string source, Reading& reading) {
  std::vector<std::string>& known = reading.credentials;
  if (known.size() < most_credentials && std::ranges::count(known, source) == 0)
    known.push_back(std::move(source));
}

// As `caller: auto` does, but a refreshed token is another caller.
void read_caller(identity::ParsedRequest& parsed, Hash secret, Reading& reading) {
  const http::RequestView& request = parsed.request();
  reading.caller = combine(secret, identity::site_of(request.headers));
  for (const identity::Presented& one : identity::presented_by(request.headers, parsed.route())) {
    reading.caller = combine(reading.caller, one.value);
    if (!one.is_secret) continue;
    const bool is_cookie = one.kind == identity::Presented::Kind::cookie;
    add_credential(concat({is_cookie ? "cookie:" : "header:", is_word(one.name) ? one.name : "*"}),
                   reading);
  }
  const std::string_view agent = http::find_header(request.headers, "User-Agent").value_or("");
  reading.client = client_behind(agent);
  reading.loads_a_page = identity::browser_behind(request.headers) != identity::Browser::no;
  if (!reading.credentials.empty()) return;
  const std::string address = http::client_address(request, parsed.rules().trusted_proxies);
  reading.caller = combine(combine(reading.caller, address), agent);
}

void read_key_header(http::Headers headers, Content& content, Reading& reading) {
  constexpr std::size_t shortest_name = 7;
  for (const auto& [name, value] : headers) {
    if (name.size() < shortest_name || value.empty()) continue;
    const bool is_event = is_event_header(name);
    if (!is_event && !is_key_header(name)) continue;
    reading.is_event = is_event;
    // HTTP/2 writes names in lower case.
    return content.add_key(
        concat({"header:", iequals(name, "Idempotency-Key") ? "Idempotency-Key" : to_lower(name)}),
        value);
  }
}

void read_query(std::string_view query, Content& content, Reading& reading) {
  if (query.empty()) return;
  const formats::SortedFields fields{query};
  for (const formats::SortedFields::Field& field : fields) {
    const std::string_view name = fields.name_of(field);
    content.add_field("query:", name, fields.value_of(field));
    if (name == "access_token" || name == "api_key" || iequals(name, "apiKey"))
      add_credential(concat({"query:", name}), reading);
  }
}

}  // namespace

Reading read_request(const http::RequestView& request, const policy::Rules& rules, Hash secret) {
  static const policy::Route no_route;
  identity::ParsedRequest parsed{rules, no_route, request};
  Reading reading{.body_size = request.body.size()};
  read_caller(parsed, secret, reading);
  Content content{reading, combine(combine(secret, request.method), parsed.path())};
  read_key_header(request.headers, content, reading);
  read_query(parsed.query(), content, reading);
  read_body(parsed, content, reading);
  return reading;
}

}  // namespace onceguard::observe
