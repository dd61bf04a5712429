#include <utility>

#include "claims_service/handlers.hpp"

namespace onceguard::claims_service {
namespace {

http::Answer answer_claim(const Context& context, const Asked& asked, policy::Outcome outcome,
                          const core::Decision& decision) {
  if (const core::Claim& claim = decision.claim)
    return api::json_answer(201, grant_json(asked, claim, owner_text(claim)));
  if (outcome != policy::Outcome::replayed)
    return refusal(*context.rules, asked, outcome, decision);
  return api::json_answer(200, replay_json(asked, decision));
}

}  // namespace

void claim(const Context& context, const api::Call& call) {
  ReadClaim read = read_claim(*context.rules, call.request.body);
  read.request.keep_lease = false;
  auto on_decision = [context, asked = std::move(read.asked),
                      respond = call.respond](core::Decision decision) {
    // The client has gone and will never run the work, so give the claim back.
    if (decision.claim && respond.client_is_gone()) {
      context.claims.finish(decision.claim, core::Ending::not_started, std::nullopt, nullptr);
      decision = {.verdict = core::Verdict::in_flight};
    }
    const policy::Outcome outcome = outcome_of(decision);
    const std::string& id = id_of(asked, decision);
    context.observer.observe({.route = asked.group, .outcome = outcome, .record_id = id});
    http::Answer answer = answer_claim(context, asked, outcome, decision);
    answer.headers.emplace_back("Onceguard-Outcome", name_of(outcome));
    answer.headers.emplace_back("Onceguard-Key", id);
    respond(answer);
  };
  context.claims.claim(std::move(read.request), std::move(on_decision));
}

void withdraw(const Context& context, std::string_view sent, core::WrittenCallback callback) {
  const core::ClaimRequest request = read_claim(*context.rules, sent).request;
  if (!request.owner) throw api::BadField("nonce", "is required");
  context.claims.withdraw(request, std::move(callback));
}

void resolve(const Context& context, const api::Call& call) {
  resolve_attempt(context.claims.store(), context.rules, call.id, call.request.body, call.by,
                  call.respond);
}

}  // namespace onceguard::claims_service
