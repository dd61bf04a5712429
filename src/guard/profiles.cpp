#include "guard/profiles.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/json_rpc.hpp"
#include "formats/json_writer.hpp"
#include "guard/guidance.hpp"
#include "guard/rpc_refusals.hpp"
#include "http/syntax.hpp"

namespace onceguard::guard {
namespace {

using formats::JsonObject;
using policy::Outcome;
using policy::Profile;

// All of its text is filled in, so the page is in the language of the message.
constexpr std::string_view built_in_page = R"(<!doctype html>
<html lang="{{language}}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{{message}}</title>
<body style="font-family: system-ui, sans-serif; max-width: 36rem; margin: 20vh auto; padding: 0 1rem">
<h1 dir="auto" style="font-size: 1.4rem; font-weight: 500">{{message}}</h1>
<p dir="auto">{{next_step}}</p>
<p dir="auto"><a href="{{back_url}}">{{back_label}}</a></p>
<p dir="auto" style="opacity: 0.7"><small>{{reference_label}}
<code style="user-select: all; overflow-wrap: anywhere">{{reference}}</code><br>{{status}} {{code}}</small></p>
</body>
</html>
)";

// True only if Accept names HTML and ranks it above JSON, since programs send "*/*".
bool prefers_html(http::Headers headers) {
  int html = 0;
  int json = 0;
  int anything = 0;
  for (std::string_view rest = http::find_header(headers, "Accept").value_or(""); !rest.empty();) {
    const http::Preference wish = http::take_preference(rest);
    if (iequals(wish.value, "text/html")) html = wish.weight;
    if (to_lower(wish.value).ends_with("json")) json = std::max(json, wish.weight);
    if (wish.value == "*/*") anything = wish.weight;
  }
  return html > json && html >= anything;
}

void set_body(http::Answer& answer, std::string_view content_type, std::string body) {
  answer.headers.emplace_back("Content-Type", content_type);
  answer.body = std::move(body);
}

void write_template(http::Answer& answer, const policy::Template& body,
                    http::Headers request_headers, const Refusal& refusal, const Wording& wording) {
  const std::string status = std::to_string(status_of(refusal.outcome));
  const std::string reference = reference_of(refusal);
  // We cannot tell the language of a message that the route gives as literal text.
  const std::string_view languages =
      wording.language.empty() ? http::find_header(request_headers, "Accept-Language").value_or("")
                               : wording.language;
  const auto text = [&](std::string_view name) {
    return wording.messages.find(name, languages).text;
  };
  set_body(answer, body.content_type(),
           body.fill({name_of(refusal.outcome), wording.message, refusal.reason, status,
                      wording.is_retryable ? "true" : "false", wording.language,
                      text(next_step_after(refusal.outcome)), path_back(request_headers),
                      text("page.back"), reference, text("page.reference")}));
}

std::string with_details(JsonObject object, const Refusal& refusal, const Wording& wording) {
  if (!refusal.reason.empty()) object.text("reason", refusal.reason);
  return object.flag("retryable", wording.is_retryable).str();
}

std::string problem_body(const Refusal& refusal, const Wording& wording, int status) {
  return with_details(formats::problem_json(status, name_of(refusal.outcome), wording.message),
                      refusal, wording);
}

// At 401, RuoYi's front end offers to log in again.
std::string ruoyi_body(const Refusal& refusal, const Wording& wording) {
  return JsonObject{}
      .number("code", refusal.outcome == Outcome::unauthenticated ? 401 : 500)
      .text("msg", wording.message)
      .json("data", "null")
      .str();
}

// Stripe's SDKs pick the class of the exception by this.
std::string_view stripe_type_of(int status) {
  if (status == 401) return "authentication_error";
  if (status == 409 || status == 422) return "idempotency_error";
  if (status == 429) return "rate_limit_error";
  return status >= 500 ? "api_error" : "invalid_request_error";
}

std::string stripe_body(const Refusal& refusal, const Wording& wording) {
  JsonObject error;
  error.text("type", stripe_type_of(status_of(refusal.outcome)))
      .text("code", name_of(refusal.outcome))
      .text("message", wording.message);
  return JsonObject{}.json("error", error.str()).str();
}

std::string json_rpc_body(const Refusal& refusal, const Wording& wording) {
  constexpr int server_error = -32000;
  JsonObject error;
  error.number("code", server_error)
      .text("message", wording.message)
      .json("data",
            with_details(JsonObject{}.text("code", name_of(refusal.outcome)), refusal, wording));
  return formats::rpc_response(refusal.rpc_id, "error", error.str());
}

// A model reads only tool results. But a 401 is for the client, which then signs in again.
bool is_for_a_model(const policy::Route* route, const Refusal& refusal) {
  return route != nullptr && route->mode == policy::Mode::mcp && !refusal.rpc_id.empty() &&
         refusal.outcome != Outcome::unauthenticated;
}

}  // namespace

void write_refusal(http::Answer& answer, const policy::Route* route, http::Headers request_headers,
                   const Refusal& refusal, const Wording& wording) {
  const Profile profile = route != nullptr ? route->profile : Profile::problem;
  if (prefers_html(request_headers)) {
    static const policy::Template usual_page{built_in_page, std::string{policy::html_media_type}};
    if (route != nullptr && route->error_page)
      return write_template(answer, *route->error_page, request_headers, refusal, wording);
    // Only `problem` gives browsers a page. The other profiles serve programs, and some of those,
    // such as Java's own HTTP client, ask for HTML.
    if (profile == Profile::problem)
      return write_template(answer, usual_page, request_headers, refusal, wording);
  }
  if (is_for_a_model(route, refusal)) {
    answer.status = 200;
    set_body(answer, "application/json", tool_refusal(request_headers, refusal, wording));
  } else if (route != nullptr && route->envelope) {
    answer.status = route->envelope->status.value_or(answer.status);
    write_template(answer, route->envelope->body, request_headers, refusal, wording);
  } else if (profile == Profile::ruoyi) {
    answer.status = 200;
    set_body(answer, "application/json; charset=utf-8", ruoyi_body(refusal, wording));
  } else if (profile == Profile::stripe) {
    set_body(answer, "application/json", stripe_body(refusal, wording));
  } else if (profile == Profile::jsonrpc) {
    set_body(answer, "application/json", json_rpc_body(refusal, wording));
  } else {
    set_body(answer, formats::problem_media_type, problem_body(refusal, wording, answer.status));
  }
}

}  // namespace onceguard::guard
