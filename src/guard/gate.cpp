#include "guard/gate.hpp"

#include "base/text.hpp"
#include "formats/grpc.hpp"
#include "guard/admitter.hpp"
#include "guard/stored_answer.hpp"
#include "identity/route_choice.hpp"
#include "policy/judging.hpp"

namespace onceguard::guard {
namespace {

constexpr std::size_t caller_hash_size = 6;

template <class Add>
void add_own_headers(const Admission& admission, policy::Outcome outcome, const Add& add) {
  add(http::outcome_header, name_of(outcome));
  if (!admission.record_id.empty()) add("Onceguard-Key", admission.record_id);
  if (!admission.degraded.empty()) add("Onceguard-Degraded", admission.degraded);
  if (admission.from_allowed_origin) add("Access-Control-Expose-Headers", exposed_headers);
  for (const std::string& cookie : admission.auth_cookies) add("Set-Cookie", cookie);
}

// Whether the answer may be sent before its record is written. If that write is lost, the record
// turns unknown, which on such a route refuses duplicates just the same.
bool need_not_wait(const policy::Route& route, core::Ending ending) {
  return ending == core::Ending::done && route.mode == policy::Mode::debounce &&
         route.on_duplicate == policy::OnDuplicate::reject &&
         route.on_unknown == core::OnUnknown::hold;
}

core::WrittenCallback when_written(Task then) {
  if (!then) return {};
  return [then = std::move(then)](core::Written) { then(); };
}

}  // namespace

Gate::Gate(std::shared_ptr<const policy::Rules> rules, core::Claims& claims, Observer& observer,
           Fetcher* fetcher)
    : rules_(std::move(rules)),
      claims_(claims),
      observer_(observer),
      authenticator_(*rules_, fetcher) {}

const policy::Route* Gate::find_route(const http::RequestView& request) const {
  return rules_->find_route(request);
}

bool Gate::needs_body(const policy::Route& route, const http::RequestView& request) const {
  return identity::needs_body(*rules_, route, request);
}

void Gate::admit(const policy::Route& route, const http::RequestView& request,
                 AdmissionCallback callback, const Offloader::Patience* patience) {
  if (route.kind == policy::Route::Kind::tokens)
    return Admitter::issue_token(*this, route, request, std::move(callback)).resume();
  Admitter::admit(*this, route, request, std::move(callback), patience).resume();
}

bool Gate::offloads(http::Headers headers, std::string_view body) const {
  constexpr std::size_t largest_inline_body = 32 << 10;
  // A small compressed body may inflate to a large one.
  return offloader_ != nullptr && !body.empty() &&
         (body.size() > largest_inline_body || http::find_header(headers, "Content-Encoding") ||
          formats::applied_grpc_coding(headers) != 0);
}

Admission Gate::admit_oversized(const policy::Route& route, const http::RequestView& request) {
  Admission admission = start_admission(route, request);
  if (!route.enforce) {
    admission.waived = policy::Outcome::too_large;
    return admission;
  }
  admission.outcome = policy::Outcome::too_large;
  admission.answer = refuse(admission, request, policy::Outcome::too_large,
                            concat({"max_body is ", std::to_string(route.max_body), " bytes"}));
  return admission;
}

void Gate::settle(const Admission& admission, const http::AnswerView& answer, bool whole,
                  Task then) {
  if (!admission.claim) return end(admission, core::Ending::done, std::move(then));
  const policy::Route& route = *admission.route;
  const auto judge = [this, &admission, &route, answer, whole] {
    return policy::judge(route, answer, whole, rules_->limits, admission.target,
                         admission.is_grpc_call);
  };
  if (!policy::reads_body(route, answer.status) || !offloads(answer.headers, answer.body)) {
    return record(admission, answer, whole, judge(), std::move(then));
  }
  // If judging runs out of memory, the outcome stays unknown.
  const auto ending = std::make_shared<core::Ending>(core::Ending::unknown);
  offloader_->run([judge, out = ending.get()] { *out = judge(); },
                  [this, &admission, answer, whole, ending, then = std::move(then)](
                      Offloader::Result) { record(admission, answer, whole, *ending, then); },
                  /*patience=*/nullptr);
}

void Gate::record(const Admission& admission, const http::AnswerView& answer, bool whole,
                  core::Ending ending, Task then) {
  const policy::Route& route = *admission.route;
  if (need_not_wait(route, ending)) {
    claims_.finish(admission.claim, ending, std::nullopt, {});
    if (then) then();
    return;
  }
  if (ending != core::Ending::done || !admission.keeps_answer || !whole || answer.status < 200 ||
      answer.body.size() > route.max_result) {
    return end(admission, ending, std::move(then));
  }
  // Not a reused buffer: `then` may run inside finish(), and settle another request.
  std::string result;
  constexpr std::size_t usual_head_size = 256;
  result.reserve(usual_head_size + answer.body.size());
  append_stored_answer(result, answer, admission.accepted_codings,
                       {admission.cookie_secret, admission.record_id});
  claims_.finish(admission.claim, ending, result, when_written(std::move(then)));
}

void Gate::end(const Admission& admission, core::Ending ending, Task then) {
  if (admission.claim) {
    claims_.finish(admission.claim, ending, std::nullopt, when_written(std::move(then)));
  } else if (then) {
    then();
  }
}

void Gate::annotate(const Admission& admission,
                    const std::function<void(std::string_view name, std::string_view value)>& add) {
  add_own_headers(admission, admission.outcome, add);
  report(admission, admission.waived.value_or(admission.outcome), admission.waived.has_value());
}

http::Answer Gate::refuse(const Admission& admission, const http::RequestView& request,
                          policy::Outcome outcome, std::string_view reason) {
  http::Answer answer = refusal_answer(*rules_, admission.route, request,
                                       {.outcome = outcome,
                                        .reason = reason,
                                        .is_protected = static_cast<bool>(admission.claim),
                                        .rpc_id = admission.rpc_id,
                                        .record_id = admission.record_id});
  if (!admission.from_allowed_origin && is_from_allowed_origin(*rules_, request)) {
    answer.headers.emplace_back("Access-Control-Expose-Headers", exposed_headers);
  }
  return complete(admission, outcome, std::move(answer));
}

Admission Gate::start_admission(const policy::Route& route,
                                const http::RequestView& request) const {
  Admission admission;
  admission.route = &route;
  admission.target = request.target;
  admission.from_allowed_origin = is_from_allowed_origin(*rules_, request);
  return admission;
}

http::Answer Gate::complete(const Admission& admission, policy::Outcome outcome,
                            http::Answer answer) {
  add_own_headers(admission, outcome, [&](std::string_view name, std::string_view value) {
    answer.headers.emplace_back(name, value);
  });
  report(admission, outcome);
  return answer;
}

void Gate::report(const Admission& admission, policy::Outcome outcome, bool not_enforced) {
  Event event;
  if (admission.route != nullptr) event.route = admission.route->name;
  event.outcome = outcome;
  event.record_id = admission.record_id;
  if (admission.caller) event.caller_hash = bytes_of(*admission.caller).substr(0, caller_hash_size);
  event.not_enforced = not_enforced;
  event.degraded = admission.degraded;
  observer_.observe(event);
}

}  // namespace onceguard::guard
