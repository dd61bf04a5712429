#include "gateway/worker.hpp"

#include <utility>

#include "api/routing.hpp"
#include "claims_service/claims_service.hpp"
#include "net/listener.hpp"
#include "telemetry/access_log.hpp"

namespace onceguard::gateway {

Worker::Worker(net::Loop& loop, Shared& shared, ConfigPtr config, history::HistoryPtr history)
    : loop_(loop),
      shared_(shared),
      fetcher_(loop),
      exchanges_{loop, shared.budget, shared.metrics, shared.census},
      store_(shared.open_store(loop)),
      claims_(*store_, loop, shared.waiting_room, core::Threads::one),
      ticker_(loop, [this] { claims_.tick(); }),
      asker_(*shared.resolver, loop),
      server_(loop, *this, shared.budget),
      claims_server_(loop, shared.budget, std::bind_front(&Worker::serve_claims, this)),
      proxied_(loop, [this](net::Descriptor socket, std::string source) {
        admit(std::move(socket), Listener::proxy, std::move(source));
      }) {
  reload(std::move(config), std::move(history));
}

Worker::~Worker() {
  // The store goes first, since its callbacks refer to the claims.
  store_.reset();
}

void Worker::accept(int descriptor, Listener from) {
  const config::Config& config = *generation_->config;
  net::Descriptor socket{descriptor};
  if (from == Listener::proxy && config.proxy_protocol &&
      config.rules->trusts(net::peer_address_of(descriptor))) {
    return proxied_.add(std::move(socket), config.limits.header_timeout);
  }
  admit(std::move(socket), from, {});
}

void Worker::admit(net::Descriptor socket, Listener from, std::string source) {
  const config::Config& config = *generation_->config;
  const bool is_for_claims = from == Listener::claims && config.claims;
  h1::Server& server = is_for_claims ? claims_server_.connections() : server_;
  net::StreamPtr stream = net::adopt(
      loop_, socket.release(), is_for_claims ? config.claims->tls : config.tls, std::move(source));
  if (!stream) return;
  // A trusted proxy carries many clients, so the limit for one address does not apply to it.
  const std::size_t most_from_address = config.limits.connections_per_address;
  const bool is_counted = most_from_address > 0 && !config.rules->trusts(stream->peer_address());
  shared_.connections.admit(server, std::move(stream), config.limits.connections,
                            is_counted ? most_from_address : 0);
}

void Worker::reload(ConfigPtr config, history::HistoryPtr history) {
  const config::Limits& limits = config->limits;
  const http::ServerLimits server_limits{limits.header_size, limits.header_timeout,
                                         limits.body_timeout, limits.idle_timeout};
  shared_.budget.set_limit(limits.buffered);
  server_.set_limits(server_limits);
  claims_server_.connections().set_limits(server_limits);
  generation_ = std::make_shared<Generation>(std::move(config), loop_, claims_, shared_.observer,
                                             fetcher_, shared_.upstream_slots);
  generation_->gate.set_history(std::move(history));
  generation_->gate.set_asker(asker_);
  generation_->gate.set_scheme(generation_->config->tls ? "https" : "http");
  generation_->gate.set_resources(offloader_, shared_.budget);
  for (const auto& exchange : exchanges_.running) exchange->move_on_to(generation_);
}

void Worker::announce_shutdown() {
  is_shutting_down_ = true;
  server_.stop_keep_alive();
  claims_server_.connections().stop_keep_alive();
}

void Worker::drain() {
  server_.drain();
  claims_server_.connections().drain();
}

void Worker::serve_claims(const http::RequestView& request, const api::Respond& respond) {
  const config::Config& config = *generation_->config;
  if (!config.claims) return respond(api::no_such_address());
  claims_service::serve({claims_, config.rules, shared_.group_observer, is_shutting_down_},
                        config.claims->token, request, respond);
}

void Worker::cut() {
  // A copy, since each takes itself off the list.
  for (const auto& exchange : std::list{exchanges_.running}) exchange->cut();
}

bool Worker::is_idle() const {
  return proxied_.empty() && server_.empty() && claims_server_.connections().empty() &&
         exchanges_.running.empty() && claims_.idle();
}

void Worker::serve(http::IncomingStream& client, http::Head&& head) {
  Exchange::serve(exchanges_, generation_, client, std::move(head));
}

void Worker::on_refused(std::string_view peer_address, const http::Answer& refusal) {
  if (!generation_->config->access_log) return;
  telemetry::Access access{{.peer_address = peer_address}, refusal.status};
  for (const auto& [name, value] : refusal.headers) {
    if (name == http::outcome_header) access.outcome = value;
  }
  telemetry::log_access(access, {});
}

http::Answer Worker::refusal_for(http::Fault fault, std::string_view flaw, http::Headers headers) {
  const auto refuse = [&](policy::Outcome outcome, std::string_view reason) {
    return generation_->gate.refuse({}, {.headers = headers}, outcome, reason);
  };
  switch (fault) {
    case http::Fault::head_too_large:
      return refuse(policy::Outcome::header_too_large, "limits.header_size");
    case http::Fault::too_slow:
      return refuse(policy::Outcome::request_timeout,
                    headers.empty() ? "limits.header_timeout" : "limits.body_timeout");
    case http::Fault::too_many_connections:
      return refuse(policy::Outcome::overloaded, "limits.connections");
    case http::Fault::too_many_from_address:
      return refuse(policy::Outcome::overloaded, "limits.connections_per_address");
    case http::Fault::out_of_memory:
      return refuse(policy::Outcome::overloaded, "limits.buffered");
    case http::Fault::malformed:
      break;
  }
  return refuse(policy::Outcome::bad_request, flaw);
}

}  // namespace onceguard::gateway
