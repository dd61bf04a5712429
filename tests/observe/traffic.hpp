#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "observe/advice.hpp"

namespace onceguard::observe {

struct Sent {
  std::string target = "/orders";
  std::string body = "{}";
  std::string user = "ada";
  std::string key;
  std::string method = "POST";
  std::string type = "application/json";
  int status = 201;
  // 0 gives each request an answer of its own.
  Hash answer = 0;
};

// Shows requests to a census, on a clock of its own.
class Traffic {
 public:
  static std::vector<http::Header> headers_of(const Sent& sent) {
    std::vector<http::Header> headers{{"Authorization", sent.user}, {"Content-Type", sent.type}};
    if (!sent.key.empty()) headers.push_back({"Idempotency-Key", sent.key});
    return headers;
  }

  void send(const Sent& sent, Duration after = Duration{100}) {
    now_ += after;
    const std::vector<http::Header> headers = headers_of(sent);
    const http::RequestView request{sent.method, sent.target, headers, sent.body, "192.0.2.1"};
    if (!census_.count({}, request, cost_of(0), now_)) return;
    census_.compare({}, request, {}, read_request(request, rules_, census_.secret()),
                    {now_, now_, sent.answer != 0 ? sent.answer : ++answers_, sent.status});
  }

  // By the client's clock, in milliseconds.
  std::string unix_time(Duration ahead = Duration{100}) const {
    return std::to_string(1'800'000'000'000 + (now_ + ahead - TimePoint{}) / Duration{1});
  }

  Report report() const { return census_.report(); }

  std::map<std::string, Counts> counts() const {
    std::map<std::string, Counts> all;
    for (const Endpoint& one : report().endpoints) all[title_of(one.name)] = one.counts;
    return all;
  }

  std::vector<std::string> titles() const {
    std::vector<std::string> all;
    for (const auto& [title, counted] : counts()) all.push_back(title);
    return all;
  }

 private:
  policy::Rules rules_;
  Census census_;
  TimePoint now_;
  Hash answers_ = 0;
};

// A word that could be a name in an API as well as a user's.
inline std::string word_number(std::size_t number) {
  std::string word;
  for (int syllable = 0; syllable < 3; ++syllable, number /= 40)
    word += {"bdklmnpt"[number % 8], "aeiou"[number / 8 % 5]};
  return word;
}

}  // namespace onceguard::observe
