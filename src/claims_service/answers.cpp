#include "api/answers.hpp"

#include <algorithm>

#include "api/groups.hpp"
#include "base/text.hpp"
#include "claims_service/protocol.hpp"
#include "core/steps.hpp"
#include "policy/retrying.hpp"
#include "recovery/labels_json.hpp"

namespace onceguard::claims_service {
namespace {

using policy::Outcome;

constexpr std::size_t seal_digits = 8;

// Binds a ticket to its record id. Otherwise a client that sent one claim's owner with another
// claim's id would mark the wrong work as done.
std::string sealed(std::string_view id, std::string_view ticket) {
  const Digest seal = Hasher{}.add_field(id).add(ticket).finish();
  return concat({to_hex(bytes_of(seal)).substr(0, seal_digits), ticket});
}

}  // namespace

Outcome outcome_of(const core::Decision& decision) {
  // This API reports done work as replayed even if its result was not kept.
  const Outcome outcome = policy::outcome_of(decision, /*replays=*/true);
  return outcome == Outcome::result_not_kept ? Outcome::replayed : outcome;
}

const std::string& id_of(const Asked& asked, const core::Decision& decision) {
  return decision.found_at.empty() ? asked.id : decision.found_at;
}

std::string grant_json(const Asked& asked, const core::Claim& claim, std::string_view owner) {
  // Every call pays for this, and none of these values needs escaping.
  std::string json =
      concat({R"({"id":")", asked.id, R"(","owner":")", owner, R"(","attempt":)",
              std::to_string(claim.attempt()), R"(,"attempt_id":")", claim.attempt_id(),
              R"(","lease_ms":)", std::to_string(claim.lease()->grant.record.lease.count())});
  if (!asked.step_key.empty()) append(json, {R"(,"step_key":")", asked.step_key, "\""});
  return json += '}';
}

std::string replay_json(const Asked& asked, const core::Decision& decision) {
  formats::JsonObject object;
  object.text("id", id_of(asked, decision)).text("state", "done");
  api::add_result(object, decision.result.value_or("null"));
  if (!decision.result) object.flag("result_kept", false);
  return object.str();
}

http::Answer refusal(const policy::Rules& rules, const Asked& asked, Outcome outcome,
                     const core::Decision& decision) {
  const std::string& id = id_of(asked, decision);
  const std::string_view detail = rules.messages.find(name_of(outcome), "").text;
  const policy::RetryAdvice advice = policy::advise_on_retry(outcome, nullptr, decision.time_left);
  formats::JsonObject body = formats::problem_json(status_of(outcome), name_of(outcome), detail);
  body.text("id", id).flag("retryable", advice.is_retryable);
  if (!decision.error.empty()) body.text("reason", decision.error);
  // It is the key that the lost attempt sent, which may have been under a former group.
  if (!asked.step_key.empty() && outcome == Outcome::outcome_unknown)
    body.text("step_key", core::step_key(id));
  if (const auto& question = decision.question; question && asked.asks) {
    body.text("attempt_id", question->attempt_id)
        .json("labels", recovery::labels_json(question->labels));
  }
  http::Answer answer =
      api::make_answer(status_of(outcome), formats::problem_media_type, body.str() += '\n');
  policy::add_retry_headers(answer, advice);
  return answer;
}

http::Answer answer_for(const policy::Rules& rules, const std::string& id, core::Written written) {
  if (written == core::Written::yes) return {204};
  if (written == core::Written::not_yet)
    return refusal(rules, {.id = id}, Outcome::store_unavailable);
  return api::problem(409, "not_owner", "This owner does not hold the claim, or has ended it.");
}

http::Answer result_too_large() {
  return api::problem(413, "too_large", "result: must be at most 1MiB");
}

std::string owner_text(const core::Claim& claim) {
  return sealed(claim.id(), claim.ticket());
}

core::Claim claim_of(const policy::Rules& rules, const std::string& id, std::string_view owner) {
  const std::string_view ticket = owner.substr(std::min(seal_digits, owner.size()));
  if (owner != sealed(id, ticket)) return {};
  return core::Claim::from_ticket(id, ticket, rules.keyring);
}

}  // namespace onceguard::claims_service
