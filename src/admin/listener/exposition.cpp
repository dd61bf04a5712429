#include "admin/listener/exposition.hpp"

#include <array>
#include <charconv>

#include "base/text.hpp"

namespace onceguard::admin {
namespace {

using policy::Outcome;

std::string seconds_text(std::int64_t microseconds) {
  std::array<char, 32> text{};
  const double seconds = static_cast<double>(microseconds) / 1e6;
  return {text.data(),
          std::to_chars(text.begin(), text.end(), seconds, std::chars_format::fixed).ptr};
}

class Exposition {
 public:
  using Labels = std::vector<std::pair<std::string_view, std::string_view>>;

  Exposition& family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = concat({"onceguard_", name});
    append(text_, {"# HELP ", name_, " ", help, "\n# TYPE ", name_, " ", type, "\n"});
    return *this;
  }

  template <class Number>
  void sample(Number value, const Labels& labels = {}, std::string_view suffix = {}) {
    append(text_, {name_, suffix});
    std::string_view separator = "{";
    for (const auto& [name, label] : labels) {
      append(text_, {std::exchange(separator, ","), name, "=\"", escaped(label), "\""});
    }
    append(text_, {labels.empty() ? " " : "} ", std::to_string(value), "\n"});
  }

  void buckets(std::span<const std::int64_t> bounds, const telemetry::Histogram::Totals& totals,
               const Labels& labels = {}) {
    for (std::size_t bucket = 0; bucket <= bounds.size(); ++bucket) {
      const std::string bound = bucket < bounds.size() ? seconds_text(bounds[bucket]) : "+Inf";
      Labels with_bound = labels;
      with_bound.emplace_back("le", bound);
      sample(totals.within[bucket], with_bound, "_bucket");
    }
    sample(static_cast<double>(totals.microseconds) / 1e6, labels, "_sum");
    sample(totals.within.back(), labels, "_count");
  }

  std::string take() { return std::move(text_); }

 private:
  static std::string escaped(std::string_view label) {
    std::string text;
    for (const char c : label) {
      if (c == '\\' || c == '"' || c == '\n') text += '\\';
      text += c == '\n' ? 'n' : c;
    }
    return text;
  }

  std::string name_;
  std::string text_;
};

std::string_view outcome_name(std::size_t column) {
  return name_of(static_cast<Outcome>(column));
}

// Prometheus sees no increase in a series that first appears at 1, so those that the alert rules
// watch start at 0.
bool is_watched(std::size_t column) {
  const auto outcome = static_cast<Outcome>(column);
  return outcome == Outcome::executed || outcome == Outcome::outcome_unknown ||
         outcome == Outcome::store_unavailable || outcome == Outcome::upstream_failed;
}

void add_outcomes(Exposition& out, std::string_view label,
                  const telemetry::CounterTable::Totals& rows) {
  for (const auto& [name, row] : rows) {
    for (std::size_t column = 0; column < policy::outcome_count; ++column) {
      if (row[column] == 0 && (name.empty() || !is_watched(column))) continue;
      out.sample(row[column], {{label, name}, {"outcome", outcome_name(column)}});
    }
  }
}

void add_requests(Exposition& out, const Context& context) {
  telemetry::CounterTable::Totals routes = context.gateway.metrics.requests();
  const auto rules = context.gateway.rules();
  for (const policy::Route& route : rules->routes) {
    routes.try_emplace(route.name, telemetry::Metrics::allow_column + 1);
  }
  out.family("requests_total", "counter", "Requests by route and outcome.");
  add_outcomes(out, "route", routes);

  out.family("not_enforced_total", "counter", "Requests that only enforce: false let through.");
  for (const auto& [route, row] : routes) {
    for (std::size_t column = 0; column < policy::outcome_count; ++column) {
      const std::uint64_t count = row[telemetry::Metrics::first_not_enforced_column + column];
      if (count > 0) out.sample(count, {{"route", route}, {"outcome", outcome_name(column)}});
    }
  }
  out.family("degraded_requests_total", "counter", "Requests that went on without the store.");
  for (const auto& [route, row] : routes) {
    if (route.empty()) continue;
    out.sample(row[telemetry::Metrics::local_column],
               {{"route", route}, {"on_store_down", "local"}});
    out.sample(row[telemetry::Metrics::allow_column],
               {{"route", route}, {"on_store_down", "allow"}});
  }
  out.family("claims_api_requests_total", "counter", "Claims asked for, by group and outcome.");
  add_outcomes(out, "group", context.gateway.group_metrics.requests());
}

void add_unprotected(Exposition& out, const Context& context) {
  const auto rules = context.gateway.rules();
  telemetry::CounterTable::Totals services = context.gateway.metrics.unguarded_writes();
  services.try_emplace("", 1);
  for (const policy::Service& service : rules->services) services.try_emplace(service.name, 1);
  out.family("unguarded_writes_total", "counter", "Writes that succeeded without a route.");
  for (const auto& [service, row] : services) out.sample(row[0], {{"service", service}});

  telemetry::CounterTable::Totals routes = context.gateway.metrics.keyless_requests();
  for (const policy::Route& route : rules->routes) routes.try_emplace(route.name, 1);
  out.family("keyless_requests_total", "counter", "Requests that passed for want of a key.");
  for (const auto& [route, row] : routes) out.sample(row[0], {{"route", route}});
}

void add_durations(Exposition& out, const Context& context) {
  std::vector<std::string> routes;
  const auto rules = context.gateway.rules();
  for (const policy::Route& route : rules->routes) routes.push_back(route.name);
  const telemetry::Histogram& durations = context.gateway.metrics.request_duration();
  out.family("request_duration_seconds", "histogram", "Time from a request's head to its answer.");
  for (const auto& [route, totals] : durations.totals(routes))
    out.buckets(durations.bounds(), totals, {{"route", route}});
}

void add_store(Exposition& out, const Context& context, bool store_is_up) {
  out.family("store_up", "gauge", "Whether the store answered this scrape.")
      .sample(int{store_is_up});
  const auto emptied_at = context.gateway.store_emptied_at();
  out.family("store_emptied", "gauge", "1 while records that the store has lost could still live.")
      .sample(int{emptied_at.has_value()});
  const history::ViewPtr view = context.gateway.history_view();
  out.family("former_routes", "gauge",
             "Routes of former configs whose records are still looked for.")
      .sample(view ? view->changed_routes().size() : 0);
  const telemetry::Metrics::StoreErrors totals = context.gateway.metrics.store_errors();
  out.family("store_errors_total", "counter", "Store commands that failed.");
  out.sample(totals.unavailable, {{"kind", "unavailable"}});
  out.sample(totals.uncertain, {{"kind", "uncertain"}});

  out.family("store_latency_seconds", "histogram", "Time from a store command to its reply.");
  const telemetry::Histogram& latency = context.gateway.metrics.store_latency();
  out.buckets(latency.bounds(), latency.totals({""}).at(""));
}

void add_outage(Exposition& out, const stores::OutageCounters& outage) {
  out.family("store_cut_short_total", "counter", "Commands failed at once: the store was silent.")
      .sample(outage.cut_short.load());
  out.family("local_records_total", "counter", "Records kept in memory while the store was down.")
      .sample(outage.recorded_locally.load());
  out.family("local_records_waiting", "gauge", "Local records that are not in the store yet.")
      .sample(outage.waiting.load());
  out.family("local_records_written_back_total", "counter", "Local records moved to the store.")
      .sample(outage.written_back.load());
  out.family("local_conflicts_total", "counter", "Local records whose work may have run twice.")
      .sample(outage.conflicts.load());
}

void add_claims(Exposition& out, const core::Claims::Stats& stats) {
  out.family("claims_running", "gauge", "Claims whose lease this gateway renews.")
      .sample(stats.running);
  out.family("leases_lost_total", "counter", "Renewals that found the record no longer theirs.")
      .sample(stats.leases_lost);
  out.family("endings_unwritten", "gauge", "Endings that wait for the store to take them.")
      .sample(stats.unwritten);
  out.family("endings_dropped_total", "counter", "Endings that were never written.")
      .sample(stats.endings_dropped);
}

void add_asks(Exposition& out, const recovery::AskCounters& asks) {
  out.family("asks_total", "counter", "Questions to services about unknown outcomes, by answer.");
  out.sample(asks.done.load(), {{"effect", "done"}});
  out.sample(asks.none.load(), {{"effect", "none"}});
  out.sample(asks.unanswered.load(), {{"effect", "unanswered"}});
}

void add_record_counts(Exposition& out, const Context& context,
                       const RecordCounter::Counts& counts) {
  out.family("records", "gauge", "Records in the store at the last scan.");
  for (const RecordStatus status : all_statuses) {
    out.sample(counts.of(status), {{"state", name_of(status)}});
  }
  std::map<std::string, std::uint64_t> unknown;
  const auto rules = context.gateway.rules();
  const Names names = context.names();
  for (const policy::Route& route : rules->routes) unknown[names.of(route.key_space.id_prefix())];
  for (const auto& [prefix, count] : counts.unknown) {
    unknown[prefix.empty() ? std::string{telemetry::CounterTable::overflow_label}
                           : names.of(prefix)] += count;
  }
  out.family("unknown_records", "gauge", "Records held as unknown at the last scan.");
  for (const auto& [route, count] : unknown) out.sample(count, {{"route", route}});
  out.family("records_scan_age_seconds", "gauge", "Time since the last scan ended.")
      .sample((Clock::now() - counts.taken_at) / std::chrono::seconds{1});
}

}  // namespace

std::string expose_metrics(const Context& context, bool store_is_up) {
  Exposition out;
  out.family("build_info", "gauge", "The version.").sample(1, {{"version", ONCEGUARD_VERSION}});
  add_requests(out, context);
  add_unprotected(out, context);
  add_durations(out, context);
  add_store(out, context, store_is_up);
  add_outage(out, context.gateway.outage);
  add_claims(out, context.gateway.claim_stats());
  add_asks(out, context.gateway.asks);
  if (const auto& counts = context.record_counter.counts())
    add_record_counts(out, context, *counts);
  out.family("log_lines_dropped_total", "counter", "Log lines lost to a slow reader.")
      .sample(context.gateway.log_sink.dropped());
  return out.take();
}

}  // namespace onceguard::admin
