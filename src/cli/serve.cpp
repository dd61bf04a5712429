#include "cli/commands.hpp"

#include <sys/resource.h>

#ifdef ONCEGUARD_WITH_TCMALLOC
#include <gperftools/malloc_extension.h>
#endif

#include <atomic>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <optional>
#include <stdexcept>

#include "admin/listener/server.hpp"
#include "base/text.hpp"
#include "cli/await.hpp"
#include "cli/exit_status.hpp"
#include "cli/signals.hpp"
#include "cli/store_watch.hpp"
#include "gateway/gateway.hpp"
#include "stores/backend.hpp"
#include "stores/outage/outage.hpp"
#include "telemetry/log_sink.hpp"
#include "telemetry/metrics.hpp"

namespace onceguard::cli {
namespace {

using gateway::ConfigPtr;

// How long to wait after the shutdown's deadline for the last endings to be written.
constexpr Duration last_writes_timeout = std::chrono::seconds{2};

// Clients choose the names of groups, so the number of metric labels needs a bound.
constexpr std::size_t max_group_labels = 100;

bool asks_to_stop(int signal) {
  return signal == SIGTERM || signal == SIGINT;
}

// The usual soft limit of 1,024 is for programs that use select().
void allow_many_connections() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

// tcmalloc would keep all that a burst of large bodies has used. It gives back a little at a time,
// since other threads wait for it meanwhile.
void give_back_free_memory() {
#ifdef ONCEGUARD_WITH_TCMALLOC
  MallocExtension::instance()->ReleaseToSystem(8 << 20);
#endif
}

void start_setting(std::string_view name, const Task& start) {
  try {
    start();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(concat({name, ": ", error.what()}));
  }
}

// Lets every local user connect, as on a loopback port, because the proxy in front runs as another
// user. The permissions of the socket's folder can restrict access.
void open_to_all_users(const std::string& socket) {
  using std::filesystem::perms;
  std::filesystem::permissions(socket, perms::group_write | perms::others_write,
                               std::filesystem::perm_options::add);
}

// A signal to stop ends the wait.
bool wait_for(const std::function<bool()>& condition, const Signals& signals, Duration timeout) {
  const TimePoint deadline = Clock::now() + timeout;
  while (!condition()) {
    if (Clock::now() >= deadline || asks_to_stop(signals.next(Duration{10}).number)) return false;
  }
  return true;
}

void log_advice(const config::Config& config) {
  for (const std::string& advice : config.advice) log::warn("config", {{"advice", advice}});
}

config::Config load_config(const ServeOptions& options) {
  const std::string& file = options.config_file;
  config::Config config =
      file.empty() ? config::from_flags(options.flags) : config::load_file(file);
  apply_admin_flags(options.flags, config);
  return config;
}

class Service {
 public:
  explicit Service(const ServeOptions& options)
      : options_(options),
        file_(options.config_file),
        started_with_(std::make_shared<const config::Config>(load_config(options))),
        config_(started_with_),
        log_sink_(config_->log_format),
        waiting_room_(config_->limits.waiting),
        shared_{[this](net::Loop& loop) { return open_store(loop); }, waiting_room_, metrics_,
                group_metrics_} {
    log::set_level(config_->log_level);
  }

  ~Service() {
    if (admin_) admin_->stop();
    if (resolver_) resolver_->stop();
    if (gateway_) gateway_->stop();
    backend_.reset();
  }

  void start() {
    log_advice(*config_);
    start_setting("store", [this] {
      backend_ =
          stores::with_outage_handling(stores::open_backend(config_->store), outage_counters_);
    });
    require_durability(*config_);
    // This comes before our other connections, which would look like another gateway's.
    history_ = enter_config(*config_);
    shared_.resolver = &resolver_.emplace(shared_.open_store);
    if (config_->admin) {
      shared_.metrics = &metrics_;
      shared_.census = &census_;
    }
    resolver_->configure(config_->rules, history_, config_->upstream_tls);
    gateway_.emplace(shared_, config_, history_);
    const std::string store = stores::printable_url(config_->store);
    net::Endpoint address;
    const auto listen = [&](std::string_view setting, const net::Endpoint& wanted,
                            gateway::Worker::Listener kind) {
      start_setting(setting, [&] { address = gateway_->listen(wanted, kind); });
    };
    if (const auto& claims = config_->claims) {
      listen("claims.listen", claims->listen, gateway::Worker::Listener::claims);
      log::info("claims listening", {{"address", net::to_string(address)}, {"store", store}});
    }
    if (config_->is_gateway()) {
      listen("listen", config_->listen, gateway::Worker::Listener::proxy);
      if (address.is_unix()) open_to_all_users(address.host);
    }
    if (config_->admin) start_setting("admin.listen", [this] { start_admin(); });
    if (!config_->is_gateway()) return;
    log::info("listening", {{"address", net::to_string(address)},
                            {"store", store},
                            {"routes", std::to_string(config_->rules->routes.size()), true}});
  }

  // Keeps the config registered in the store while the gateway is idle, so that the next request
  // does not have to wait for that.
  void keep_watch() {
    history_->refresh_every(history::History::refresh_interval / 2, backend_->shared(),
                            Clock::now());
    if (const history::ViewPtr view = history_->view()) store_watch_.look_at(*view);
  }

  void reload() {
    if (file_.empty()) return log::warn("there is no config file to reload");
    try {
      auto next = std::make_shared<config::Config>(load_config(options_));
      keep_what_needs_a_restart(*next);
      require_durability(*next);
      history::HistoryPtr history = enter_config(*next);
      gateway_->reload(next, history);
      resolver_->configure(next->rules, history, next->upstream_tls);
      log::set_level(next->log_level);
      log_advice(*next);
      const std::lock_guard lock{config_mutex_};
      config_ = next;
      history_ = std::move(history);
      log::info("reloaded", {{"file", file_}});
    } catch (const config::ConfigError& error) {
      log::error("not reloaded; the old config stays in force", {{"cause", error.what()}});
    }
  }

  void shut_down(const Signals& signals) {
    log::info("shutting down");
    draining_ = true;
    gateway_->announce_shutdown();
    // Time for the balancers to notice, and to send their traffic elsewhere.
    wait_for([] { return false; }, signals, config_->limits.shutdown_delay);
    gateway_->drain();
    if (wait_until_idle(signals, config_->limits.shutdown_timeout)) return;
    log::warn("not waiting any longer; requests that are still running become unknown");
    gateway_->cut();
    wait_until_idle(signals, last_writes_timeout);
  }

 private:
  std::unique_ptr<core::Store> open_store(net::Loop& loop) {
    auto store = backend_->on_loop(loop);
    return started_with_->admin ? metrics_.meter(std::move(store)) : std::move(store);
  }

  // Throws config::ConfigError if the records of a former config would be missed. A store that is
  // down is asked again before the first request runs.
  history::HistoryPtr enter_config(const config::Config& config) {
    using history::History;
    auto history = std::make_shared<History>(config.rules);
    core::Store& store = backend_->shared();
    const auto known = await<history::Refreshed>(std::mem_fn(&History::read), history, store);
    if (const std::string cause = known.view ? why_unbridged(*known.view, *config.rules) : "";
        !cause.empty()) {
      throw config::ConfigError{concat({file_, file_.empty() ? "" : ": ", cause})};
    }
    if (!known.view && history_ && history->hides_local_records_of(*history_)) {
      throw config::ConfigError{
          "the store is down, and changed routes would miss the records that `on_store_down: "
          "local` "
          "has made meanwhile; reload when it is back"};
    }
    store_watch_.follow(config, file_, history->longest_life());
    if (!known.view) return history;
    const auto entered = await<history::Refreshed>(std::mem_fn(&History::refresh), history, store);
    if (!entered.view) return history;
    store_watch_.look_at(*entered.view);
    // A new store may only be of release 0.1, and that is not worth a line.
    if (const std::size_t routes = entered.view->changed_routes().size();
        routes > 0 && entered.view->born_at < known.view->now) {
      log::info("the records of former configs still stop their duplicates; see `check --live`",
                {{"routes", std::to_string(routes), true}});
    }
    return history;
  }

  // Refuses a store that may forget records. A store that is down cannot be asked, so it passes
  // here and refuses each claim once it is back.
  void require_durability(const config::Config& config) const {
    const policy::Route* route = config.rules->route_that_needs_durability();
    const std::string cause = route != nullptr ? backend_->ask_why_not_durable() : "";
    if (cause.empty()) return;
    throw config::ConfigError{concat({"store: cannot serve route \"", route->name, "\": ", cause})};
  }

  void start_admin() {
    admin_.emplace(*config_, admin::GatewayView{
                                 .backend = *backend_,
                                 .metrics = metrics_,
                                 .log_sink = log_sink_,
                                 .outage = *outage_counters_,
                                 .group_metrics = group_metrics_,
                                 .asks = resolver_->counters(),
                                 .census = census_,
                                 .config =
                                     [this] {
                                       const std::lock_guard lock{config_mutex_};
                                       return config_;
                                     },
                                 .history_view =
                                     [this] {
                                       const std::lock_guard lock{config_mutex_};
                                       return history_->view();
                                     },
                                 .store_emptied_at = [this] { return store_watch_.emptied_at(); },
                                 .claim_stats = [this] { return gateway_->claim_stats(); },
                                 .draining = [this] { return draining_.load(); }});
    log::info("admin listening", {{"address", net::to_string(admin_->endpoint())}});
  }

  void keep_what_needs_a_restart(config::Config& next) const {
    const config::Config& first = *started_with_;
    const auto keep = [](std::string_view setting, auto& wanted, const auto& in_force) {
      if (wanted != in_force) log::warn("a change needs a restart", {{"setting", setting}});
      wanted = in_force;
    };
    keep("listen", next.listen, first.listen);
    keep("store", next.store, first.store);
    keep("threads", next.threads, first.threads);
    // A listener's tokens and certificates may change, but not whether and where it listens.
    const auto keep_listener = [](std::string_view setting, auto& wanted, const auto& in_force) {
      if (wanted && in_force ? wanted->listen == in_force->listen : !wanted && !in_force) return;
      log::warn("a change needs a restart", {{"setting", setting}});
      if (!wanted || !in_force) wanted = in_force;
      if (wanted && in_force) wanted->listen = in_force->listen;
    };
    const auto claims_use_tls = [](const config::Config& config) {
      return config.claims && config.claims->tls;
    };
    keep_listener("admin", next.admin, config_->admin);
    keep_listener("claims", next.claims, config_->claims);
    if (claims_use_tls(next) != claims_use_tls(first) || next.is_gateway() != first.is_gateway() ||
        (next.claims && next.claims->token.empty() && !net::is_local(next.claims->listen))) {
      throw config::ConfigError{
          "adding or removing `upstream`, `claims.tls` or `claims.token` needs a restart"};
    }
    keep("log_format", next.log_format, first.log_format);
    keep("limits.waiting", next.limits.waiting, first.limits.waiting);
    if (!next.tls != !first.tls) keep("tls", next.tls, config_->tls);
  }

  bool wait_until_idle(const Signals& signals, Duration timeout) {
    return wait_for([this] { return gateway_->is_idle(); }, signals, timeout);
  }

  const ServeOptions& options_;
  // Empty under flags.
  const std::string file_;
  const ConfigPtr started_with_;
  // Written by the main thread, and read by the admin listener's too.
  std::mutex config_mutex_;
  ConfigPtr config_;
  history::HistoryPtr history_;
  StoreWatch store_watch_;
  std::atomic<bool> draining_{false};
  telemetry::LogSink log_sink_;
  telemetry::Metrics metrics_;
  telemetry::Metrics group_metrics_{max_group_labels};
  observe::Census census_;
  core::WaitingRoom waiting_room_;
  gateway::Shared shared_;
  std::shared_ptr<stores::OutageCounters> outage_counters_ =
      std::make_shared<stores::OutageCounters>();
  std::unique_ptr<stores::Backend> backend_;
  std::optional<recovery::Resolver> resolver_;
  std::optional<gateway::Gateway> gateway_;
  std::optional<admin::Server> admin_;
};

}  // namespace

int serve(const ServeOptions& options) {
  const Signals signals{{SIGTERM, SIGINT, SIGHUP}};
  allow_many_connections();
  Service service{options};
  service.start();
  for (int signal = 0; !asks_to_stop(signal);
       signal = signals.next(history::History::refresh_interval).number) {
    signal == SIGHUP ? service.reload() : service.keep_watch();
    give_back_free_memory();
  }
  service.shut_down(signals);
  return exit_ok;
}

}  // namespace onceguard::cli
