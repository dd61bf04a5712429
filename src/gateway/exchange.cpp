#include "gateway/exchange.hpp"

#include <new>
#include <utility>

#include "formats/grpc.hpp"
#include "identity/route_choice.hpp"
#include "telemetry/access_log.hpp"

namespace onceguard::gateway {
namespace {

using policy::Outcome;

// A body that is held in memory must bring this many bytes in each body_timeout. Otherwise a client
// could hold the memory with a byte now and then.
constexpr std::size_t collected_body_pace = 16 << 10;

// A gRPC call that stays open and silent for this long may be taken for a stream.
constexpr Duration silence_of_a_grpc_stream = std::chrono::seconds{1};

}  // namespace

void Exchange::serve(Context& context, std::shared_ptr<Generation> generation,
                     http::IncomingStream& client, http::Head&& request) {
  const auto place = context.running.insert(
      context.running.end(),
      std::make_shared<Exchange>(context, std::move(generation), client, std::move(request)));
  Exchange& exchange = **place;
  exchange.place_ = place;
  client.attach(*place, exchange.request_.headers);
  exchange.start();
}

Exchange::Exchange(Context& context, std::shared_ptr<Generation> generation,
                   http::IncomingStream& client, http::Head&& request)
    : context_(context),
      generation_(std::move(generation)),
      deadline_(context.loop, [this] { on_timer(); }),
      client_(client),
      request_(std::move(request)),
      upstream_(generation_, context.budget, client, request_) {}

void Exchange::start() {
  if (context_.metrics != nullptr || generation_->config->access_log) started_ = Clock::now();
  const auto service = gate().rules().find_service(upstream_.view());
  if (!service) return refuse(Outcome::bad_request, "the path can be read as that of two services");
  service_ = *service;
  UpstreamPool& pool = generation_->pools[service_];
  upstream_.go_to(pool);
  route_ = gate().find_route(upstream_.view());
  if (route_ == nullptr && pool.size() == 0) return refuse(Outcome::no_service, {});
  if (generation_->config->observe) count_for_census();
  if (route_ == nullptr) return pass_through({});
  if (!gate().needs_body(*route_, upstream_.view())) return call();

  if (!may_collect(request_.content_length.value_or(0))) return;
  client_.require_pace(collected_body_pace);
  is_grpc_ = formats::is_grpc(request_.headers);
  if (pass_if_grpc_stream()) return;
  if (std::exchange(request_.expects_continue, false)) client_.send_continue();
}

void Exchange::count_for_census() {
  if (context_.census == nullptr || !observe::is_write(request_.method)) return;
  if (route_ != nullptr && route_->kind != policy::Route::Kind::guarded) return;
  upstream_.set_sighting(observe::Sighting::begin(
      *context_.census, service_name(), upstream_.view(), request_.content_length, *started_));
}

bool Exchange::may_collect(std::uint64_t body_size) {
  if (body_size > route_->max_body) {
    client_.require_pace(1);
    act_on(gate().admit_oversized(*route_, upstream_.view()));
    return false;
  }
  if (!upstream_.may_hold(body_size)) {
    refuse(Outcome::overloaded, "limits.buffered");
    return false;
  }
  return true;
}

// Only a call with one request message is guarded. The client of a stream may wait for a reply
// before it sends more, so its body cannot be collected.
bool Exchange::pass_if_grpc_stream() {
  if (!is_grpc_) return false;
  deadline_.clear();
  if (identity::is_grpc_stream(*route_, request_so_far())) {
    pass_uncollected();
    return true;
  }
  if (identity::may_be_silent_grpc_stream(*route_, request_so_far()))
    deadline_.set(silence_of_a_grpc_stream);
  return false;
}

void Exchange::pass_uncollected() {
  client_.require_pace(1);
  pass_through({});
}

http::RequestView Exchange::request_so_far() const {
  http::RequestView request = upstream_.view();
  request.body = upstream_.held_body();
  return request;
}

void Exchange::call() {
  deadline_.clear();
  http::RequestView request = upstream_.view();
  if (upstream_.is_whole()) request.body = upstream_.held_body();
  Host& host = *this;
  call_.emplace(gate(), context_.budget, host, request, client_, upstream_).start(*route_);
}

void Exchange::refuse(Outcome outcome, std::string_view reason) {
  act_on({.answer = gate().refuse({.route = route_}, upstream_.view(), outcome, reason),
          .outcome = outcome});
}

void Exchange::act_on(guard::Admission admission) {
  if (!admission.answer) return pass_through(std::move(admission));
  refused_as_ = admission.outcome;
  on_finished();
  client_.send_answer(*admission.answer);
}

void Exchange::pass_through(guard::Admission admission) {
  Host& host = *this;
  PassThrough& passing =
      pass_through_.emplace(generation_, host, client_, upstream_, std::move(admission));
  if (client_is_silent_) passing.on_client_silent();
  passing.start(request_);
}

void Exchange::on_request_body(std::string_view piece) {
  try {
    // Reserve only once much has arrived, so that a declared length alone takes no memory.
    if (is_collecting() && upstream_.held_body().size() > Budget::allowance)
      upstream_.reserve_body(request_.content_length.value_or(0));
    upstream_.add_body(piece);
  } catch (const std::bad_alloc&) {
    if (!is_collecting()) throw;
    return refuse(Outcome::overloaded, "out of memory");
  }
  if (is_collecting() && !pass_if_grpc_stream()) may_collect(upstream_.held_body().size());
}

void Exchange::on_request_end() {
  upstream_.end_body();
  if (is_collecting()) call();
}

void Exchange::flush_request() {
  if (pass_through_) return pass_through_->flush_request();
  // A body that the gate does not need waits in the kernel for the gate's decision.
  if (call_ && !upstream_.is_whole()) client_.pause_request(true);
}

void Exchange::on_client_silent() {
  client_is_silent_ = true;
  client_gave_up_ = !client_.has_begun_answer();
  if (pass_through_) return pass_through_->on_client_silent();
  if (call_) call_->on_client_silent();
}

void Exchange::on_client_drained() {
  if (pass_through_) return pass_through_->on_client_drained();
  if (call_) call_->on_client_drained();
}

void Exchange::on_client_gone() {
  client_is_gone_ = true;
  if (pass_through_) return pass_through_->on_client_gone();
  upstream_.outlive_client();
  call_ ? call_->on_client_gone() : on_finished();
}

void Exchange::on_timer() {
  if (pass_through_) return pass_through_->on_timer();
  call_ ? call_->on_timer() : pass_uncollected();
}

void Exchange::cut() {
  if (!place_) return;
  if (pass_through_) return pass_through_->cut();
  call_ ? call_->cut() : refuse(Outcome::overloaded, "the gateway is shutting down");
}

void Exchange::move_on_to(const std::shared_ptr<Generation>& newest) {
  if (!pass_through_ || !pass_through_->has_begun_answer()) return;
  former_names_ =
      std::make_unique<const Names>(Names{std::string{route_name()}, std::string{service_name()}});
  route_ = nullptr;
  pass_through_->forget_route();
  upstream_.leave_pool();
  generation_ = newest;
}

std::string_view Exchange::route_name() const {
  if (former_names_) return former_names_->route;
  const policy::Route* route = pass_through_ ? pass_through_->admission().route
                               : call_       ? call_->admission().route
                                             : route_;
  return route != nullptr ? std::string_view{route->name} : "";
}

std::string_view Exchange::service_name() const {
  if (former_names_) return former_names_->service;
  const policy::Service* service = generation_->gate.rules().service(service_);
  return service != nullptr ? std::string_view{service->name} : "";
}

void Exchange::report(int status) {
  if (!started_) return;
  if (client_gave_up_) status = telemetry::Access::client_left;
  telemetry::Access access{upstream_.view(), status, Clock::now() - *started_};
  started_.reset();
  const guard::Admission* admission = pass_through_ ? &pass_through_->admission()
                                      : call_       ? &call_->admission()
                                                    : nullptr;
  access.route = route_name();
  access.service = service_name();
  if (admission != nullptr &&
      (!access.route.empty() || admission->outcome != Outcome::unprotected)) {
    access.outcome = name_of(admission->outcome);
    access.record_id = admission->record_id;
  } else if (refused_as_) {
    access.outcome = name_of(*refused_as_);
  }
  if (context_.metrics != nullptr) {
    context_.metrics->request_duration().add(access.route, access.took);
    if (is_unguarded_write(status)) context_.metrics->count_unguarded_write(access.service);
  }
  if (generation_->config->access_log)
    telemetry::log_access(access, gate().rules().trusted_proxies);
}

// A write that the service refuses is most often a scanner's, to an address that does not exist.
bool Exchange::is_unguarded_write(int status) const {
  const bool has_no_route = route_ == nullptr || (!route_->when.empty() && route_name().empty());
  return has_no_route && !former_names_ && status < 400 && observe::is_write(request_.method) &&
         !generation_->config->unguarded.lists(request_.method, request_.target);
}

void Exchange::on_finished() {
  upstream_.end_sighting(route_name());
  deadline_.clear();
  upstream_.cancel();
  if (client_is_gone_) report(telemetry::Access::client_left);
  if (!place_) return;
  if (context_.finished.empty())
    context_.loop.post([&finished = context_.finished] { finished.clear(); });
  context_.finished.splice(context_.finished.end(), context_.running, *place_);
  place_.reset();
}

}  // namespace onceguard::gateway
