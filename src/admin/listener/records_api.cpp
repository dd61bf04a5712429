#include <utility>

#include "admin/listener/handlers.hpp"
#include "admin/locating.hpp"
#include "admin/record_json.hpp"
#include "admin/resolving.hpp"
#include "base/text.hpp"
#include "recovery/finding.hpp"

namespace onceguard::admin::handlers {
namespace {

using Kind = core::Intervention::Kind;

constexpr std::size_t most_decisions = 1000;

Actor actor_of(const Context& context, const api::Call& call, std::string reason = {},
               std::string decision_id = {}) {
  return {context.store,
          context.gateway.rules(),
          std::string{call.by},
          recovery::checked_reason(std::move(reason)),
          std::string{call.request.peer_address},
          recovery::checked_decision_id(std::move(decision_id))};
}

std::string_view body_or_nothing(const api::Call& call) {
  return call.request.body.empty() ? "{}" : call.request.body;
}

void show_id(Context& context, const Actor& actor, const std::string& id,
             const api::Respond& respond, bool is_brief = false) {
  (is_brief ? read_brief_record : read_record)(
      actor, id, [&context, id, respond](const RecordResult& found) {
        respond(found.failure ? problem_of(*found.failure, id)
                              : api::json_answer(200, to_json(found.view, context.names())));
      });
}

void change(const Actor& actor, const api::Call& call, core::Intervention what) {
  recovery::change_record(
      actor, std::move(what),
      [id = call.id, respond = call.respond](const recovery::ChangeResult& result) {
        respond(result.failure ? problem_of(*result.failure, id) : http::Answer{204});
      });
}

}  // namespace

void list(Context& context, const api::Call& call) {
  const api::Query given{call.request.target,
                         {"state", "route", "label", "call", "cursor", "limit"}};
  ListQuery query = parse_list_query(given.text("state"), given.text("route"), given.text("label"),
                                     context.gateway.history_view().get());
  query.call = parse_call(given.text("call"));
  query.cursor = given.text("cursor");
  query.limit = given.limit();
  list_records(actor_of(context, call), std::move(query),
               [&context, respond = call.respond](const Listing& listing) {
                 respond(listing.failure
                             ? problem_of(*listing.failure)
                             : api::json_answer(200, to_json(listing, context.names())));
               });
}

void show(Context& context, const api::Call& call) {
  const api::Query query{call.request.target, {"reason", "brief"}};
  show_id(context, actor_of(context, call, query.text("reason")), call.id, call.respond,
          query.flag("brief"));
}

void look_up(Context& context, const api::Call& call) {
  const api::JsonBody body{call.request.body, {"route", "group", "key", "caller", "reason"}};
  const KeyQuery query{.route = body.text("route").value_or(""),
                       .group = body.text("group").value_or(""),
                       .key = body.texts("key"),
                       .caller = body.texts("caller")};
  const Actor actor = actor_of(context, call, body.text("reason").value_or(""));
  locate(context.store, whereabouts_for(*actor.rules, context.gateway.history_view().get(), query),
         [&context, actor, respond = call.respond](const Located& found) {
           found.failure ? respond(problem_of(*found.failure))
                         : show_id(context, actor, found.id, respond);
         });
}

void release_record(Context& context, const api::Call& call) {
  const api::Query query{call.request.target, {"force", "revision", "reason", "decision_id"}};
  change(actor_of(context, call, query.text("reason"), query.text("decision_id")), call,
         {.kind = Kind::release,
          .id = call.id,
          .revision = query.text("revision"),
          .force = query.flag("force")});
}

void mark_done(Context& context, const api::Call& call) {
  const api::JsonBody body{body_or_nothing(call),
                           {"answer", "result", "result_hex", "keep_for", "reason"}};
  check_fits_record(*context.gateway.rules(), call.id, body);
  core::Intervention done = recovery::read_done(call.id, body);
  done.revision = api::Query{call.request.target, {"revision"}}.text("revision");
  change(actor_of(context, call, body.text("reason").value_or("")), call, std::move(done));
}

void erase(Context& context, const api::Call& call) {
  const api::JsonBody body{body_or_nothing(call), {"reason"}, "body"};
  change(actor_of(context, call, body.text("reason").value_or("")), call,
         {.kind = Kind::erase, .id = call.id});
}

void resolve(Context& context, const api::Call& call) {
  const api::JsonBody body{call.request.body, {"decisions", "reason", "dry_run", "decision_id"}};
  const Actor actor = actor_of(context, call, body.text("reason").value_or(""),
                               body.text("decision_id").value_or(""));
  std::vector<core::Intervention> findings;
  for (const std::string_view decision : body.elements("decisions", most_decisions)) {
    try {
      findings.push_back(read_decision(*actor.rules, decision));
    } catch (const api::BadField& error) {
      throw api::BadField(concat({"decisions[", std::to_string(findings.size()), "]"}),
                          error.what());
    }
    findings.back().dry_run = body.flag("dry_run");
  }
  resolve_all(actor, std::move(findings),
              [respond = call.respond](const std::vector<Resolution>& resolutions) {
                respond(api::json_answer(200, to_json(resolutions)));
              });
}

void audit_trail(Context& context, const api::Call& call) {
  const api::Query given{call.request.target, {"record", "cursor", "limit"}};
  recovery::read_audit(
      context.store, {to_lower(given.text("record")), given.text("cursor"), given.limit()},
      [respond = call.respond](const recovery::AuditPage& page) {
        respond(page.failure ? problem_of(*page.failure) : api::json_answer(200, to_json(page)));
      });
}

}  // namespace onceguard::admin::handlers
