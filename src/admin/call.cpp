#include "admin/call.hpp"

#include <algorithm>
#include <utility>

#include "base/percent.hpp"
#include "base/text.hpp"

namespace onceguard::admin {

Query::Query(std::string_view target, std::initializer_list<std::string_view> known_names) {
  take_until(target, '?');
  while (!target.empty()) {
    std::string_view parameter = take_until(target, '&');
    if (parameter.empty()) continue;
    const std::string_view name = take_until(parameter, '=');
    if (std::find(known_names.begin(), known_names.end(), name) == known_names.end()) {
      throw BadField(name, "is not a parameter of this request");
    }
    std::string spaced{parameter};
    std::replace(spaced.begin(), spaced.end(), '+', ' ');
    std::optional<std::string> value = percent_decode(spaced);
    if (!value) throw BadField(name, "has a '%' that starts no escape");
    if (!values_.emplace(name, std::move(*value)).second) throw BadField(name, "is given twice");
  }
}

std::string Query::text(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::string{} : found->second;
}

bool Query::flag(std::string_view name) const {
  if (!values_.contains(name)) return false;
  const std::string value = to_lower(text(name));
  if (value == "true" || value == "1") return true;
  if (value == "false" || value == "0") return false;
  throw BadField(name, "must be true or false");
}

http::Answer make_answer(int status, std::string_view content_type, std::string body) {
  http::Answer answer{.status = status, .body = std::move(body)};
  answer.headers.emplace_back("Content-Type", content_type);
  answer.headers.emplace_back("Cache-Control", "no-store");
  answer.headers.emplace_back("X-Content-Type-Options", "nosniff");
  return answer;
}

http::Answer json_answer(int status, std::string body) {
  return make_answer(status, "application/json", std::move(body += '\n'));
}

http::Answer problem(int status, std::string_view code, std::string_view detail, JsonObject more) {
  more.number("status", status).text("code", code).text("detail", detail);
  return make_answer(status, "application/problem+json", more.str() += '\n');
}

}  // namespace onceguard::admin
