// An adapter for a framework that has none: a CGI program, with its store in ONCEGUARD_STORE.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include <onceguard/onceguard.hpp>

namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// CGI passes the header Idempotency-Key as the variable HTTP_IDEMPOTENCY_KEY.
onceguard::HeaderList read_headers() {
  onceguard::HeaderList headers{{"Content-Type", std::string{variable("CONTENT_TYPE")}}};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text{*entry};
    if (!text.starts_with("HTTP_") || text.starts_with("HTTP_CONTENT_")) continue;
    std::string name{text.substr(5, text.find('=') - 5)};
    std::replace(name.begin(), name.end(), '_', '-');
    headers.emplace_back(name, text.substr(text.find('=') + 1));
  }
  return headers;
}

std::string read_body() {
  std::string body(std::stoul(std::string{"0"}.append(variable("CONTENT_LENGTH"))), '\0');
  std::cin.read(body.data(), static_cast<std::streamsize>(body.size()));
  return body;
}

onceguard::HttpAnswer create_order(const onceguard::HttpRequest&) {
  return {201, {{"Content-Type", "text/plain"}}, std::to_string(getpid())};
}

onceguard::HttpAnswer answer(const onceguard::Route& route, const onceguard::HttpRequest& request) {
  onceguard::Admission admission = route.admit(request);
  if (const auto& refusal_or_replay = admission.answer()) return *refusal_or_replay;
  onceguard::HttpAnswer own = create_order(request);
  const auto added =
      admission.finish({own.status, {own.headers.begin(), own.headers.end()}, own.body});
  own.headers.insert(own.headers.end(), added.begin(), added.end());
  return own;
}

}  // namespace

int main() {
  const onceguard::Route route{onceguard::open_store(variable("ONCEGUARD_STORE")),
                               onceguard::replay()};
  const onceguard::HeaderList headers = read_headers();
  const std::string body = read_body();
  const onceguard::HttpAnswer sent = answer(route, {.method = variable("REQUEST_METHOD"),
                                                    .target = variable("REQUEST_URI"),
                                                    .headers = {headers.begin(), headers.end()},
                                                    .body = body,
                                                    .peer_address = variable("REMOTE_ADDR")});
  std::cout << "Status: " << sent.status << "\r\n";
  for (const auto& header : sent.headers) {
    std::cout << header.first << ": " << header.second << "\r\n";
  }
  std::cout << "\r\n" << sent.body;
}
