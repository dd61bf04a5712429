#include "admin/listener/handlers.hpp"
#include "base/text.hpp"
#include "formats/json_writer.hpp"
#include "observe/advice.hpp"

namespace onceguard::admin::handlers {
namespace {

using formats::JsonObject;
using observe::Counts;

std::string strings_json(std::vector<std::string> texts) {
  for (std::string& text : texts) text = formats::json_string(text);
  return formats::json_array(texts);
}

template <class Tally>
std::string tally_json(const Tally& tally) {
  JsonObject object;
  for (const auto& [name, count] : tally) object.number(name, count);
  return object.str();
}

std::string clients_json(const Counts& counts) {
  JsonObject object;
  for (const auto& [name, client] : counts.clients) {
    object.json(
        name,
        JsonObject{}.number("requests", client.requests).number("with_key", client.with_key).str());
  }
  return object.str();
}

std::string gaps_json(const Counts& counts) {
  if (counts.repeats == 0) return "null";
  return JsonObject{}
      .number("median", counts.gaps.median().count())
      .number("longest", counts.gaps.longest().count())
      .str();
}

std::string endpoint_json(const observe::Endpoint& endpoint) {
  const Counts& counts = endpoint.counts;
  const auto suggestion = observe::suggest_for(endpoint);
  JsonObject row;
  row.text("endpoint", title_of(endpoint.name));
  if (!endpoint.name.service.empty()) row.text("service", endpoint.name.service);
  return row.json("route", counts.route.empty() ? "null" : formats::json_string(counts.route))
      .number("requests", counts.requests)
      .number("compared", counts.compared)
      .number("repeats", counts.repeats)
      .number("same_key", counts.same_key)
      .number("stopped", counts.stopped)
      .number("refused", counts.refused)
      .number("answered_alike", counts.answered_alike)
      .number("after_failure", counts.after_failure)
      .number("let_through", counts.let_through())
      .flag("answers_differ", counts.answers_differ)
      .json("gap_ms", gaps_json(counts))
      .json("varying", strings_json(counts.varying()))
      .number("unclear_repeats", counts.unclear)
      .json("unclear", strings_json(counts.unclear_fields()))
      .number("key_reused", counts.key_reused)
      .json("keys", tally_json(counts.keys))
      .json("credentials", tally_json(counts.credentials))
      .json("clients", clients_json(counts))
      .json("suggestion", suggestion ? formats::json_string(to_yaml(*suggestion)) : "null")
      .str();
}

// Answers for the handler if the gateway does not observe.
std::optional<observe::Report> report_for(Context& context, const api::Call& call) {
  if (context.gateway.config()->observe) return context.gateway.census.report();
  call.respond(api::problem(409, "not_observing",
                            "This gateway does not observe. Set `observe: true` and reload it."));
  return std::nullopt;
}

}  // namespace

void endpoints(Context& context, const api::Call& call) {
  const api::Query no_parameters{call.request.target, {}};
  auto report = report_for(context, call);
  if (!report) return;
  // It may be megabytes long, and each level of a JsonObject would copy it.
  std::string body = R"({"endpoints":[)";
  for (const observe::Endpoint& endpoint : report->endpoints)
    append(body, {body.ends_with('[') ? "" : ",", endpoint_json(endpoint)});
  append(body, {R"(],"other_requests":)", std::to_string(report->other_requests), "}"});
  report.reset();
  call.respond(api::json_answer(200, std::move(body)));
}

void suggestion(Context& context, const api::Call& call) {
  const std::string format = api::Query{call.request.target, {"format"}}.text("format");
  if (!format.empty() && format != "json" && format != "yaml")
    throw api::BadField{"format", "must be json or yaml"};
  const auto report = report_for(context, call);
  if (!report) return;
  observe::Count requests = 0;
  for (const observe::Endpoint& endpoint : report->endpoints) requests += endpoint.counts.requests;
  const observe::Proposal proposal = observe::propose(*report);
  const std::string heading = concat({"# From ", std::to_string(requests), " writes to ",
                                      std::to_string(report->endpoints.size()),
                                      " endpoints. Those without repeats or keys are left out.\n"});
  call.respond(format == "yaml"
                   ? api::make_answer(200, "text/yaml; charset=utf-8", heading + to_yaml(proposal))
                   : api::json_answer(200, to_json(proposal)));
}

}  // namespace onceguard::admin::handlers
