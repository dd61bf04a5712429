#include <utility>

#include "admin/listener/exposition.hpp"
#include "admin/listener/handlers.hpp"
#include "admin/listener/router.hpp"
#include "api/readiness.hpp"
#include "base/crypto.hpp"
#include "base/text.hpp"
#include "base/utc.hpp"
#include "formats/json_writer.hpp"

namespace onceguard::admin::handlers {
namespace {

struct Probe {
  bool up = false;
  std::string error;
  std::chrono::microseconds took{};
  bool takes_writes = false;
  bool full = false;
};

void probe_store(core::Store& store, std::function<void(const Probe&)> callback) {
  store.submit({.kind = core::Command::Kind::read, .key = "~probe"},
               [began = Clock::now(), callback = std::move(callback)](const core::Reply& reply) {
                 const auto took =
                     std::chrono::ceil<std::chrono::microseconds>(Clock::now() - began);
                 callback({!reply.failed(), reply.error, took});
               });
}

// A store that is full or read-only still answers reads, so this also tries a write of the size of
// a claim. It uses a new key, since a full store still lets existing keys change.
void probe_store_with_write(core::Store& store, bool needs_durability,
                            std::function<void(const Probe&)> callback) {
  constexpr std::size_t size_of_a_claim = 128;
  probe_store(store, [&store, needs_durability, callback = std::move(callback)](const Probe& read) {
    if (!read.up) return callback(read);
    store.submit({.kind = core::Command::Kind::insert,
                  .key = concat({"~probe:", to_hex(bytes_of(random_digest()))}),
                  .value = std::string(size_of_a_claim, '.'),
                  .ttl = std::chrono::seconds{1},
                  .starts_work = true,
                  .needs_durability = needs_durability},
                 [took = read.took, callback](const core::Reply& reply) {
                   callback({true, reply.error, took, !reply.failed(), reply.full});
                 });
  });
}

std::string token_json(const config::Config& config, const api::Call& call) {
  const config::AdminToken* token = token_of(config, call.request.headers);
  const bool operates = token != nullptr && token->role == config::Role::operate;
  return formats::JsonObject{}
      .text("name", call.by)
      .text("role", operates ? "operate" : "read")
      .str();
}

std::string label_names_json(const policy::Route& route) {
  std::vector<std::string> names;
  names.reserve(route.labels.size());
  for (const policy::Label& label : route.labels) names.push_back(formats::json_string(label.name));
  return formats::json_array(names);
}

std::string outcomes_json(const std::vector<std::uint64_t>& row, std::size_t first_column) {
  formats::JsonObject counts;
  for (std::size_t outcome = 0; outcome < policy::outcome_count && !row.empty(); ++outcome) {
    const std::uint64_t count = row[first_column + outcome];
    if (count > 0) counts.number(name_of(static_cast<policy::Outcome>(outcome)), count);
  }
  return counts.str();
}

// `rules` is null for groups.
std::string rows_json(const telemetry::CounterTable::Totals& rows, const policy::Rules* rules) {
  std::vector<std::string> elements;
  for (const auto& [name, row] : rows) {
    formats::JsonObject element;
    element.text("name", name)
        .json("outcomes", outcomes_json(row, 0))
        .json("not_enforced", outcomes_json(row, telemetry::Metrics::first_not_enforced_column));
    const policy::Route* route = rules != nullptr ? rules->route_named(name) : nullptr;
    if (route != nullptr)
      element.text("mode", name_of(route->mode))
          .json("labels", label_names_json(*route))
          .flag("replays", route->replays());
    elements.push_back(element.str());
  }
  return formats::json_array(elements);
}

std::string records_json(const std::optional<RecordCounter::Counts>& counts) {
  if (!counts) return "null";
  formats::JsonObject object;
  for (const RecordStatus status : all_statuses) object.number(name_of(status), counts->of(status));
  return object.str();
}

std::string status_json(const Context& context, const Probe& probe, std::string_view token) {
  const auto rules = context.gateway.rules();
  telemetry::CounterTable::Totals routes = context.gateway.metrics.requests();
  for (const policy::Route& route : rules->routes) routes.try_emplace(route.name);
  const telemetry::Metrics::StoreErrors totals = context.gateway.metrics.store_errors();
  const core::Claims::Stats claims = context.gateway.claim_stats();

  formats::JsonObject store;
  store.text("url", context.store_url)
      .flag("up", probe.up)
      .flag("takes_writes", probe.takes_writes)
      .flag("full", probe.full)
      .number("latency_us", probe.took.count())
      .number("errors", totals.unavailable + totals.uncertain);
  if (const auto emptied_at = context.gateway.store_emptied_at())
    store.text("emptied_at", format_utc(*emptied_at));
  if (!probe.takes_writes) store.text("error", probe.error);
  return formats::JsonObject{}
      .text("version", ONCEGUARD_VERSION)
      .text("now", format_utc(std::chrono::system_clock::now()))
      .flag("draining", context.gateway.draining())
      .json("token", token)
      .json("store", store.str())
      .number("claims_running", claims.running)
      .number("leases_lost", claims.leases_lost)
      .json("records", records_json(context.record_counter.counts()))
      .json("routes", rows_json(routes, rules.get()))
      .json("groups", rows_json(context.gateway.group_metrics.requests(), nullptr))
      .str();
}

}  // namespace

void health(Context& /*context*/, const api::Call& call) {
  call.respond(api::text_answer(200, "alive\n"));
}

void readiness(Context& context, const api::Call& call) {
  api::answer_readiness(context.store,
                        context.gateway.rules()->route_that_needs_durability() != nullptr,
                        context.gateway.draining(), call);
}

void metrics(Context& context, const api::Call& call) {
  probe_store(context.store, [&context, respond = call.respond](const Probe& probe) {
    respond(api::make_answer(200, "text/plain; version=0.0.4; charset=utf-8",
                             expose_metrics(context, probe.up)));
  });
}

void status(Context& context, const api::Call& call) {
  probe_store_with_write(context.store,
                         context.gateway.rules()->route_that_needs_durability() != nullptr,
                         [&context, token = token_json(*context.gateway.config(), call),
                          respond = call.respond](const Probe& probe) {
                           respond(api::json_answer(200, status_json(context, probe, token)));
                         });
}

}  // namespace onceguard::admin::handlers
