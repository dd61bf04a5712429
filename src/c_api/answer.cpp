#include "c_api/answer.hpp"

#include <new>
#include <utility>

#include "api/answers.hpp"
#include "api/json_body.hpp"
#include "base/text.hpp"
#include "stores/backend.hpp"

namespace onceguard::c_api {
namespace {

constexpr const char* stopped_detail = "The store was closed, or the process is out of resources.";
constexpr std::string_view stopped_json =
    R"({"type":"about:blank","title":"Service Unavailable","status":503,"code":"store_unavailable",)"
    R"("detail":"The store was closed, or the process is out of resources.","retryable":true})";

http::Answer problem_of_exception() {
  try {
    throw;
  } catch (const api::BadField& bad) {
    return api::problem(ONCEGUARD_INVALID, "bad_request", bad.what(), {{"field", bad.field()}});
  } catch (const stores::OpenError& error) {
    return api::problem(ONCEGUARD_FAILED, "store_misconfigured", error.what());
  } catch (const std::exception& error) {
    return api::problem(ONCEGUARD_STORE_UNAVAILABLE, "store_unavailable", error.what());
  }
}

}  // namespace

Answer::Answer(std::uint64_t given_tag) noexcept : onceguard_answer{.tag = given_tag} {
  set_unavailable();
}

void Answer::set(int new_status, Texts texts) noexcept {
  texts_ = std::move(texts);
  status = new_status;
  json = texts_.json.c_str();
  json_size = texts_.json.size();
  id = texts_.id.c_str();
  owner = texts_.owner.c_str();
  step_key = texts_.step_key.c_str();
  code = texts_.code.c_str();
  detail = texts_.detail.c_str();
  result = texts_.result.c_str();
  result_size = texts_.result.size();
}

void Answer::set(const http::Answer& answer) {
  if (answer.body.empty()) return set(answer.status, {});
  const api::JsonBody body{answer.body};
  const auto text = [&](std::string_view field) { return body.text(field).value_or(""); };
  set(answer.status, {.json = answer.body,
                      .id = text("id"),
                      .step_key = text("step_key"),
                      .code = text("code"),
                      .detail = body.text("reason").value_or(text("detail"))});
  for (const auto& [name, value] : answer.headers) {
    if (name == "Retry-After") retry_after_ms = 1000 * parse_integer<int64_t>(value).value_or(0);
  }
}

void Answer::set_unavailable() noexcept {
  set(ONCEGUARD_STORE_UNAVAILABLE, {});
  json = stopped_json.data();
  json_size = stopped_json.size();
  code = "store_unavailable";
  detail = stopped_detail;
}

void Answer::set_to_exception() noexcept {
  try {
    set(problem_of_exception());
  } catch (...) {
    set_unavailable();
  }
}

Answer& answer_without_memory() {
  static Answer answer;
  return answer;
}

}  // namespace onceguard::c_api
