#pragma once

#include <string_view>

#include "base/time.hpp"
#include "http/message.hpp"
#include "request/outcome.hpp"
#include "request/rules.hpp"

// The answers that onceguard writes itself.
namespace onceguard::request {

inline constexpr std::string_view exposed_headers =
    "Onceguard-Outcome, Onceguard-Key, Onceguard-Degraded, Idempotent-Replayed, Retry-After";

struct Refusal {
  Outcome outcome = Outcome::bad_request;
  // Names the limit or the source behind it.
  std::string_view reason;
  // For Retry-After, which is at least a second.
  Duration time_left{};
};

// Whether `cors` lets the page that sent this request read the answer.
bool is_from_allowed_origin(const Rules& rules, const http::RequestView& request);

// In the route's profile and the request's language. `route` may be null.
http::Answer refusal_answer(const Rules& rules, const Route* route,
                            const http::RequestView& request, const Refusal& refusal);

http::Answer token_answer(const Rules& rules, const http::RequestView& request,
                          std::string_view token, Duration life);

// To an OPTIONS request for the token address.
http::Answer preflight_answer(const Rules& rules, const http::RequestView& request);

// To a request for the token address with another method than POST or OPTIONS.
http::Answer wrong_method_answer(const Rules& rules, const http::RequestView& request);

}  // namespace onceguard::request
