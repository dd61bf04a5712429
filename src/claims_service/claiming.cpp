#include <map>
#include <memory>
#include <utility>

#include "claims_service/handlers.hpp"

namespace onceguard::claims_service {
namespace {

using policy::Outcome;

// A smaller result is copied into each answer.
constexpr std::size_t smallest_shared_result = 16 << 10;

// The body of a large replay, which all duplicates that read the same stored value share.
struct SharedReplay {
  // While this lives, later reads of the record find the same value.
  std::shared_ptr<const void> value;
  std::string body;
};

std::shared_ptr<const SharedReplay> shared_replay(const Asked& asked,
                                                  const core::Decision& decision) {
  thread_local std::map<const void*, std::weak_ptr<const SharedReplay>> by_value;
  std::erase_if(by_value, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const SharedReplay>& known = by_value[decision.result_storage.get()];
  auto replay = known.lock();
  if (replay) return replay;
  known = replay = std::make_shared<const SharedReplay>(
      SharedReplay{decision.result_storage, replay_json(asked, decision) += '\n'});
  return replay;
}

http::Answer with_outcome(const Context& context, const Asked& asked, Outcome outcome,
                          const core::Decision& decision, http::Answer answer) {
  const std::string& id = id_of(asked, decision);
  context.observer.observe({.route = asked.group, .outcome = outcome, .record_id = id});
  answer.headers.emplace_back("Onceguard-Outcome", name_of(outcome));
  answer.headers.emplace_back("Onceguard-Key", id);
  return answer;
}

void answer_claim(const Context& context, const Asked& asked, const core::Decision& decision,
                  const api::Respond& respond) {
  Outcome outcome = outcome_of(decision);
  const auto told = [&](http::Answer answer) {
    return with_outcome(context, asked, outcome, decision, std::move(answer));
  };
  if (const core::Claim& claim = decision.claim)
    return respond(told(api::json_answer(201, grant_json(asked, claim, owner_text(claim)))));
  if (outcome == Outcome::replayed) {
    const std::size_t size = decision.result.value_or("").size();
    if (size < smallest_shared_result)
      return respond(told(api::json_answer(200, replay_json(asked, decision))));
    const auto replay = shared_replay(asked, decision);
    if (auto held = respond.budget().hold(replay, size + replay->body.size()))
      return respond(told(api::json_answer(200, {})), replay->body, std::move(held));
    outcome = Outcome::overloaded;
  }
  respond(told(refusal(*context.rules, asked, outcome, decision)));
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
    answer_claim(context, asked, decision, respond);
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
