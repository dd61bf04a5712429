#pragma once

#include <exception>
#include <string_view>
#include <utility>

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

#include <onceguard/asio.hpp>
#include <onceguard/onceguard.hpp>

// The adapter for Boost.Beast. Link onceguard::beast.
namespace onceguard {

using BeastRequest = boost::beast::http::request<boost::beast::http::string_body>;
using BeastResponse = boost::beast::http::response<boost::beast::http::string_body>;

namespace detail {

inline HeaderViews view_of(const boost::beast::http::fields& fields) {
  HeaderViews headers;
  for (const auto& field : fields) headers.emplace_back(field.name_string(), field.value());
  return headers;
}

inline HttpRequest view_of(const BeastRequest& request, std::string_view peer_address) {
  return {request.method_string(), request.target(), view_of(request.base()), request.body(),
          peer_address};
}

inline HttpAnswerView view_of(const BeastResponse& response) {
  return {static_cast<int>(response.result_int()), view_of(response.base()), response.body()};
}

inline void set_headers(BeastResponse& response, const HeaderList& headers) {
  for (const auto& header : headers) response.erase(header.first);
  for (const auto& header : headers) response.insert(header.first, header.second);
}

// Does not use prepare_payload(), which would give 204 and 304 a Content-Length, and HEAD a body.
inline BeastResponse response_to(const BeastRequest& request, const HttpAnswer& answer) {
  BeastResponse response;
  response.version(request.version());
  response.result(static_cast<unsigned>(answer.status));
  set_headers(response, answer.headers);
  response.keep_alive(request.keep_alive());
  if (answer.status == 204 || answer.status == 304) return response;
  response.content_length(answer.body.size());
  if (request.method() != boost::beast::http::verb::head) response.body() = answer.body;
  return response;
}

}  // namespace detail

// The response to write: a refusal, a replay, or what `handler(request)` or
// `handler(request, Attempt&)` returns. What the handler throws is thrown on; see Admission::fail.
template <class Handler>
BeastResponse respond(const Route& route, const BeastRequest& request,
                      std::string_view peer_address, Handler&& handler) {
  Admission admission = route.admit(detail::view_of(request, peer_address));
  if (const auto& answer = admission.answer()) return detail::response_to(request, *answer);
  BeastResponse response;
  try {
    response = detail::call(handler, admission, request);
  } catch (...) {
    admission.fail();
    throw;
  }
  detail::set_headers(response, admission.finish(detail::view_of(response)));
  response.erase(effect_header);
  return response;
}

// The same without blocking, for a handler that returns an awaitable. The request must outlive the
// call. A handler that is cancelled counts as unknown.
template <class Handler>
boost::asio::awaitable<BeastResponse> async_respond(Route route, const BeastRequest& request,
                                                    std::string peer_address, Handler handler) {
  using detail::Phases;
  Admission admission = Phases::begin_admission(route, detail::view_of(request, peer_address));
  co_await detail::until_decided(admission);
  if (const auto& answer = admission.answer()) co_return detail::response_to(request, *answer);

  BeastResponse response;
  std::exception_ptr error;
  try {
    auto running = detail::call(handler, admission, request);
    response = co_await std::move(running);
  } catch (...) {
    error = std::current_exception();
  }

  if (error) {
    const auto cancellation = co_await boost::asio::this_coro::cancellation_state;
    detail::mark_if_cancelled(admission, error, cancellation);
    Phases::begin_failure(admission, error);
  } else {
    Phases::begin_finish(admission, detail::view_of(response));
  }
  if (!Phases::ready(admission)) co_await detail::until_ready(admission);
  if (error) std::rethrow_exception(error);
  detail::set_headers(response, Phases::added_headers(admission));
  response.erase(effect_header);
  co_return response;
}

// The response to a request for a token of this route, which must have a token() policy.
inline BeastResponse issue_token(const Route& route, const BeastRequest& request,
                                 std::string_view peer_address) {
  return detail::response_to(request, route.issue_token(detail::view_of(request, peer_address)));
}

inline boost::asio::awaitable<BeastResponse> async_issue_token(Route route,
                                                               const BeastRequest& request,
                                                               std::string peer_address) {
  Admission admission = detail::Phases::begin_token(route, detail::view_of(request, peer_address));
  if (!detail::Phases::ready(admission)) co_await detail::until_ready(admission);
  co_return detail::response_to(request, admission.answer().value());
}

}  // namespace onceguard
