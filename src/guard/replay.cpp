#include "guard/replay.hpp"

#include "formats/grpc.hpp"
#include "formats/mcp.hpp"
#include "guard/entitlement.hpp"
#include "guard/rpc_replay.hpp"
#include "guard/stored_answer.hpp"

namespace onceguard::guard {
namespace {

// False if the client's protocol has no use for the answer, as can happen with an operator's.
bool adapt_to_request(http::Answer& answer, const Claimant& claimant, const policy::Rules& rules,
                      http::Headers request_headers, const Admission& admission) {
  if (admission.route->mode == policy::Mode::mcp) {
    const auto languages = http::find_header(request_headers, "Accept-Language").value_or("");
    // Without a key the model may have meant a second action, so it is told that there was none.
    const std::string_view note = claimant.identity.is_keyless_call
                                      ? rules.messages.find("tool.earlier", languages).text
                                      : "";
    return replay_tool_result(answer,
                              {admission.rpc_id, note, formats::needs_result_type(request_headers)},
                              rules.limits);
  }
  if (!admission.rpc_id.empty()) replace_rpc_id(answer, admission.rpc_id, rules.limits);
  return !formats::is_grpc(request_headers) || formats::is_grpc(views_of(answer.headers));
}

}  // namespace

bool must_rewrite(const core::Decision& decision, const Admission& admission) {
  return !admission.rpc_id.empty() ||
         must_inflate(decision.result.value_or(""), admission.accepted_codings);
}

Replay restore_replay(core::Decision& decision, const Claimant& claimant,
                      const policy::Rules& rules, http::Headers request_headers, Budget* budget,
                      Admission& admission) {
  // A smaller body is sent with its head in one piece.
  constexpr std::size_t smallest_shared_body = 16 << 10;
  const auto* maker =
      admission.route->replay_cookies ? maker_of(decision, admission, claimant) : nullptr;
  const CookieKey cookie_key{(maker != nullptr ? maker->identity : claimant.identity).cookie_secret,
                             admission.record_id};
  const std::string_view stored = decision.result.value_or("");
  const bool shares =
      budget != nullptr && stored.size() >= smallest_shared_body && admission.rpc_id.empty();
  std::string_view shared_body;
  auto answer = restore_answer(stored, admission.accepted_codings, rules.limits.inflated_size,
                               cookie_key, shares ? &shared_body : nullptr);
  if (!answer) {
    return {.refusal = Refusal{policy::Outcome::outcome_unknown,
                               "the stored answer is damaged or of a newer version"}};
  }
  if (!adapt_to_request(*answer, claimant, rules, request_headers, admission)) {
    return {.refusal = Refusal{policy::Outcome::result_not_kept,
                               "the stored answer is of another protocol"}};
  }
  std::shared_ptr<const void> storage = std::move(decision.result_storage);
  if (budget != nullptr && answer->body.size() >= smallest_shared_body) {
    const auto own = std::make_shared<const std::string>(std::exchange(answer->body, {}));
    shared_body = *own;
    storage = own;
  }
  if (!shared_body.empty()) {
    // Counted at once, or rewritten copies could pile up on their way back to the gate's thread.
    admission.body_storage = budget->hold(std::move(storage), shared_body.size());
    if (!admission.body_storage)
      return {.refusal = Refusal{policy::Outcome::overloaded, "limits.buffered"}};
    admission.shared_body = shared_body;
  }
  answer->headers.emplace_back("Idempotent-Replayed", "true");
  return {std::move(*answer)};
}

}  // namespace onceguard::guard
