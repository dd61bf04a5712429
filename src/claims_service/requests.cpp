#include <utility>

#include "api/groups.hpp"
#include "api/json_body.hpp"
#include "base/text.hpp"
#include "claims_service/protocol.hpp"
#include "core/durability.hpp"
#include "core/steps.hpp"
#include "recovery/changes.hpp"
#include "recovery/finding.hpp"

namespace onceguard::claims_service {
namespace {

constexpr Duration longest_wait = std::chrono::minutes{5};

core::Terms read_terms(const api::JsonBody& body) {
  core::Terms terms;
  terms.lease = body.duration("lease").value_or(terms.lease);
  terms.window = body.duration("window").value_or(terms.window);
  terms.hold_for = body.duration("hold_for").value_or(core::default_hold(terms.window));
  terms.wait = body.duration("wait").value_or(terms.wait);
  if (const auto bad = core::check(terms)) throw api::BadField(bad->name, bad->cause);
  if (terms.wait > longest_wait) throw api::BadField("wait", "must be at most 5m");
  return terms;
}

core::OnUnknown on_unknown_named(std::string_view action) {
  if (action == "retry") return core::OnUnknown::retry;
  if (action == "hold") return core::OnUnknown::hold;
  if (action == "ask" || action == "callback") return core::OnUnknown::ask;
  throw api::BadField("on_unknown", "must be retry, hold, ask or callback");
}

core::Labels read_labels(const api::JsonBody& body) {
  core::Labels labels;
  const std::string_view text = body.json("labels").value_or("null");
  if (text == "null") return labels;
  const api::JsonBody object{text, "labels"};
  for (const auto& member : object.members()) {
    if (auto value = object.text(member.first))
      labels.emplace_back(member.first, std::move(*value));
  }
  if (const auto cause = core::check_label_names(labels)) throw api::BadField("labels", *cause);
  return labels;
}

std::optional<Digest> read_owner(const api::JsonBody& body, std::string_view id) {
  const auto text = body.text("nonce");
  if (!text) return std::nullopt;
  const std::string nonce = from_hex(to_lower(*text)).value_or("");
  if (nonce.size() != sizeof(Digest)) throw api::BadField("nonce", "must be 32 hex digits");
  return Hasher{}.add_field(id).add(nonce).finish();
}

void read_former_groups(const policy::Rules& rules, const std::string& group, std::string_view key,
                        const api::JsonBody& body, core::ClaimRequest& claim) {
  const std::vector<std::string> former_groups = body.texts("former_groups");
  if (former_groups.size() > core::most_former_names)
    throw api::BadField("former_groups", "must be at most 8 names");
  for (const std::string& name : former_groups) api::check_size("former_groups", name);
  for (const core::KeySpace& space : core::former_key_spaces(
           rules.namespace_name, group, rules.former_namespace, former_groups)) {
    claim.add_former_group(space, "", key);
  }
}

void read_steps(const api::JsonBody& body, core::ClaimRequest& claim) {
  const std::optional<std::string> step = body.text("step");
  const bool has_steps = body.flag("steps");
  if (!step && !has_steps) return;
  if (const auto cause = core::check_labels_for_steps(claim.labels))
    throw api::BadField("labels", *cause);
  if (!step) {
    if (claim.on_unknown != core::OnUnknown::hold)
      throw api::BadField("on_unknown", "cannot go with `steps`; give it to each step");
    return core::make_call_with_steps(claim);
  }
  if (has_steps) throw api::BadField("step", "cannot go with `steps`");
  if (const auto cause = core::check_step_name(*step)) throw api::BadField("step", *cause);
  core::make_step(claim, *step);
}

}  // namespace

ReadClaim read_claim(const policy::Rules& rules, std::string_view text) {
  const api::JsonBody body{text,
                           {"group", "key", "lease", "window", "hold_for", "wait", "fingerprint",
                            "on_unknown", "labels", "nonce", "former_groups", "steps", "step"}};
  std::string group = body.required_text("group");
  const std::string key = body.required_text("key");
  const std::string action = to_lower(body.text("on_unknown").value_or("hold"));
  core::ClaimRequest claim{.id = api::group_record_id(rules.namespace_name, group, key),
                           .terms = read_terms(body),
                           .on_unknown = on_unknown_named(action),
                           .labels = read_labels(body),
                           .keyring = rules.keyring};
  claim.needs_durability = core::needs_durability(claim.terms.window);
  if (const auto content = body.text("fingerprint"))
    claim.fingerprint = Hasher{}.add(*content).finish();
  const bool asks = claim.on_unknown == core::OnUnknown::ask;
  if (asks) {
    claim.ask_scope = core::KeySpace{rules.namespace_name, group}.ask_scope(
        core::KeySpace::Asked::owner_of_group);
  }
  read_former_groups(rules, group, key, body, claim);
  if (action == "callback") claim.narrow_scopes_to_callback();
  read_steps(body, claim);
  claim.owner = read_owner(body, claim.id);
  Asked asked{std::move(group), claim.id, claim.is_step ? core::step_key(claim.id) : "", asks};
  return {std::move(claim), std::move(asked)};
}

void resolve_attempt(core::Store& store, std::shared_ptr<const policy::Rules> rules,
                     const std::string& id, std::string_view text, std::string_view by,
                     std::function<void(const http::Answer&)> respond) {
  const api::JsonBody body{text, {"attempt_id", "effect", "result"}};
  body.required_text("attempt_id");
  core::Intervention finding = recovery::read_finding(id, body);
  // JSON null is a valid result here, as it is for `complete`.
  if (finding.kind == core::Intervention::Kind::mark_done && body.json("result") == "null")
    finding.result = "null";
  const recovery::Actor owner{store, std::move(rules), std::string{by},
                              concat({"asked about attempt ", finding.attempt_id})};
  recovery::change_record(
      owner, std::move(finding),
      [id, respond = std::move(respond)](const recovery::ChangeResult& result) {
        respond(result.failure ? problem_of(*result.failure, id) : http::Answer{204});
      });
}

}  // namespace onceguard::claims_service
