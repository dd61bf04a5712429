#include "guard/refusals.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/grpc.hpp"
#include "guard/profiles.hpp"
#include "guard/rpc_refusals.hpp"
#include "policy/retrying.hpp"

namespace onceguard::guard {
namespace {

using std::chrono::seconds;

constexpr std::string_view token_methods = "POST, OPTIONS";

bool is_repeat(const policy::Route& route, policy::Outcome outcome) {
  return outcome == policy::Outcome::duplicate || outcome == policy::Outcome::in_flight ||
         (outcome == policy::Outcome::caller_changed && route.message != "duplicate");
}

policy::Messages::Text message_for(const policy::Rules& rules, const policy::Route* route,
                                   const http::RequestView& request, policy::Outcome outcome) {
  const bool routes_own = route != nullptr && is_repeat(*route, outcome);
  if (routes_own && !route->message_is_name) return {route->message, {}};
  std::string languages{http::find_header(request.headers, "Accept-Language").value_or("")};
  // RuoYi's front end names the language that its user chose here.
  const auto chosen = http::find_header(request.headers, "Content-Language");
  if (chosen && route != nullptr && route->profile == policy::Profile::ruoyi)
    languages = concat({*chosen, ",", languages});
  return rules.messages.find(routes_own ? route->message : name_of(outcome), languages);
}

// Uncached, and readable by the pages that `cors` allows.
http::Answer start_answer(const policy::Rules& rules, const http::RequestView& request,
                          int status) {
  http::Answer answer{status, {{"Cache-Control", "no-store"}}, {}};
  if (!rules.cors) return answer;
  answer.headers.emplace_back("Vary", "Origin");
  if (!is_from_allowed_origin(rules, request)) return answer;
  const auto& origins = rules.cors->origins;
  const bool any = std::find(origins.begin(), origins.end(), "*") != origins.end();
  answer.headers.emplace_back(
      "Access-Control-Allow-Origin",
      any ? "*" : http::find_header(request.headers, "Origin").value_or(""));
  if (rules.cors->credentials) {
    answer.headers.emplace_back("Access-Control-Allow-Credentials", "true");
  }
  return answer;
}

}  // namespace

bool is_from_allowed_origin(const policy::Rules& rules, const http::RequestView& request) {
  if (!rules.cors) return false;
  const auto origin = http::find_header(request.headers, "Origin");
  return origin && std::ranges::any_of(rules.cors->origins, [&](const std::string& allowed) {
           return allowed == "*" || iequals(allowed, *origin);
         });
}

http::Answer refusal_answer(const policy::Rules& rules, const policy::Route* route,
                            const http::RequestView& request, const Refusal& refusal) {
  http::Answer answer = start_answer(rules, request, status_of(refusal.outcome));
  const policy::Messages::Text message = message_for(rules, route, request, refusal.outcome);
  std::string detail{message.text};
  const bool past_a_limit = refusal.outcome == policy::Outcome::too_large ||
                            refusal.outcome == policy::Outcome::header_too_large;
  if (past_a_limit && !refusal.reason.empty()) append(detail, {" (", refusal.reason, ")"});

  const policy::RetryAdvice advice = policy::advise_on_retry(
      refusal.is_being_resolved ? policy::Outcome::in_flight : refusal.outcome,
      refusal.is_protected ? route : nullptr, refusal.time_left);
  const Wording wording{rules.messages, detail, message.language, advice.is_retryable};
  if (formats::is_grpc(request.headers)) {
    write_grpc_refusal(answer, refusal, wording, advice);
    return answer;
  }
  write_refusal(answer, route, request.headers, refusal, wording);
  if (answer.status == 401) answer.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (!message.language.empty()) answer.headers.emplace_back("Content-Language", message.language);
  policy::add_retry_headers(answer, advice);
  return answer;
}

http::Answer token_answer(const policy::Rules& rules, const http::RequestView& request,
                          std::string_view token, Duration life) {
  http::Answer answer = start_answer(rules, request, status_of(policy::Outcome::token_issued));
  answer.headers.emplace_back("Content-Type", "application/json");
  answer.body = concat({R"({"token":")", token, R"(","expires_in":)",
                        std::to_string(std::chrono::floor<seconds>(life).count()), "}"});
  return answer;
}

http::Answer preflight_answer(const policy::Rules& rules, const http::RequestView& request) {
  http::Answer answer = start_answer(rules, request, 204);
  answer.headers.emplace_back("Allow", token_methods);
  if (!rules.cors || !is_from_allowed_origin(rules, request)) return answer;
  answer.headers.emplace_back("Access-Control-Allow-Methods", "POST");
  if (const auto asked = http::find_header(request.headers, "Access-Control-Request-Headers")) {
    answer.headers.emplace_back("Access-Control-Allow-Headers", *asked);
  }
  answer.headers.emplace_back(
      "Access-Control-Max-Age",
      std::to_string(std::chrono::floor<seconds>(rules.cors->max_age).count()));
  return answer;
}

http::Answer wrong_method_answer(const policy::Rules& rules, const http::RequestView& request) {
  http::Answer answer = start_answer(rules, request, 405);
  answer.headers.emplace_back("Allow", token_methods);
  write_refusal(
      answer, nullptr, {}, {policy::Outcome::bad_request, "tokens are fetched with POST"},
      {rules.messages, message_for(rules, nullptr, request, policy::Outcome::bad_request).text});
  return answer;
}

}  // namespace onceguard::guard
