#include "gateway/upstream_request.hpp"

#include <algorithm>
#include <utility>

#include "base/assert.hpp"
#include "base/log.hpp"
#include "gateway/forwarding.hpp"

namespace onceguard::gateway {
namespace {

using http::Delivery;

http::AnswerHead view_of(const http::Head& head) {
  return {head.status, head.reason, head.headers, head.content_length, head.has_body};
}

}  // namespace

UpstreamRequest::UpstreamRequest(const std::shared_ptr<Generation>& generation, Budget& budget,
                                 http::IncomingStream& client, const http::Head& request)
    : generation_(generation),
      request_(request),
      peer_address_(client.peer_address()),
      share_(budget),
      counted_head_(request.footprint() > Budget::allowance ? request.footprint() : 0),
      is_whole_(!request.has_body) {
  if (!client.session() && logs_the_connection_in(request))
    client.session() = std::make_shared<Pinned>();
  pinned_ = std::static_pointer_cast<Pinned>(client.session());
  count_memory();
}

http::RequestView UpstreamRequest::view() const {
  return {request_.method, request_.target, request_.headers, {}, peer_address_};
}

void UpstreamRequest::add_body(std::string_view piece) {
  if (sighting_) sighting_->on_request_body(piece);
  if (!channel_ || keeps_body_) body_ += piece;
  channel_ ? channel_->send_body(piece) : count_memory();
}

void UpstreamRequest::end_body() {
  if (sighting_) sighting_->on_request_end(generation_->gate.rules());
  is_whole_ = true;
  if (channel_) channel_->end_body();
}

void UpstreamRequest::flush() {
  if (!channel_) return;
  channel_->flush();
  count_memory();
}

void UpstreamRequest::end_output() {
  if (channel_) channel_->end_output();
}

std::size_t UpstreamRequest::backlog() const {
  return channel_ ? channel_->backlog() : body_.size();
}

void UpstreamRequest::leave_pool() {
  if (pool_ != nullptr) authority_ = std::exchange(pool_, nullptr)->authority_of(target_);
}

void UpstreamRequest::outlive_client() {
  counted_head_ = std::max(counted_head_, Budget::allowance);
  count_memory();
}

void UpstreamRequest::end_sighting(std::string_view route) {
  if (sighting_) std::exchange(sighting_, nullptr)->end(route, /*was_stopped=*/handler_ == nullptr);
}

void UpstreamRequest::send(Handler& handler, Stamp stamp) {
  ONCEGUARD_ASSERT(handler_ == nullptr && pool_ != nullptr);
  ONCEGUARD_ASSERT(stamp.attempt == 0 || is_whole_);
  handler_ = &handler;
  stamp_ = std::move(stamp);
  const Pinned own = pinned_ ? std::exchange(*pinned_, {}) : Pinned{};
  if (own.generation.expired() || own.pool != pool_ || !own.channel->is_open())
    return connect(std::nullopt);
  target_ = own.target;
  write(own.channel);
}

// A request may go to another upstream only here, while it is certain that none has acted on it.
void UpstreamRequest::connect(std::optional<std::size_t> failed) {
  if (targets_tried_++ == pool_->size()) return handler_->on_upstream_failure(Delivery::not_sent);
  target_ = pool_->choose(failed);
  const bool needs_slot = stamp_.attempt > 0;
  needs_slot ? take_slot() : take_channel();
}

void UpstreamRequest::take_slot() {
  UpstreamPool& pool = *pool_;
  slot_.reset();
  // The first try takes any upstream with a free slot. Later ones keep to the chosen upstream, so
  // that each is tried once.
  const std::size_t choices = targets_tried_ == 1 ? pool.size() : 1;
  for (std::size_t left = choices; left > 0; --left) {
    UpstreamSlots& slots = pool.slots_of(target_);
    UpstreamPool::Pooled idle =
        slots.has_waiters() ? UpstreamPool::Pooled{} : pool.take(target_, /*with_slot=*/true);
    slot_ = idle.channel ? std::move(idle.slot) : slots.try_take();
    if (idle.channel) return reuse(std::move(idle.channel));
    if (slot_) return take_channel();
    if (left > 1) target_ = pool.choose(std::nullopt);
  }
  // All are full. Without one more step, every waiting request would queue for the same upstream.
  if (choices > 1) target_ = pool.choose(std::nullopt);
  place_in_queue_ = pool.slots_of(target_).wait(pool.loop(), [this](UpstreamSlots::Slot slot) {
    slot_ = std::move(slot);
    place_in_queue_.reset();
    take_channel();
  });
}

void UpstreamRequest::take_channel() {
  // Any idle channel will do. If it held a slot, that slot is freed.
  for (const bool with_slot : {false, true}) {
    if (http::ChannelPtr idle = pool_->take(target_, with_slot).channel)
      return reuse(std::move(idle));
  }
  const UpstreamPool::Sharing how = sharing();
  if (http::ChannelPtr shared = pool_->share(target_, how)) return write(std::move(shared));
  dial_ = pool_->connect(target_, how, [this](http::ChannelPtr made) {
    made ? write(std::move(made)) : connect(target_);
  });
}

UpstreamPool::Sharing UpstreamRequest::sharing() const {
  using enum h2::Connector::Sharing;
  // nginx, for one, answers a longer header by ending the whole connection.
  constexpr std::size_t largest_shared_head = 7 << 10;
  if (passes_upgrade_ || (pinned_ && pool_->uses_tls(target_))) return alone_in_http1;
  if (request_.text_size > largest_shared_head) return alone;
  return stamp_.attempt > 0 ? with_guarded : with_unguarded;
}

std::string_view UpstreamRequest::authority() const {
  const auto host = http::find_header(request_.headers, "Host");
  // HTTP/2 has no empty Host.
  return host && !(host->empty() && channel_->is_multiplexed()) ? *host : pool_->host_of(target_);
}

// A request that is sent on a closed channel has an unknown outcome, which holds its key. So each
// idle channel is checked: by the channel as it sends a small request, and otherwise here.
void UpstreamRequest::reuse(http::ChannelPtr idle) {
  constexpr std::size_t large = http::Channel::largest_checked;
  const std::uint64_t body_size =
      is_whole_ ? body_.size() : request_.content_length.value_or(large);
  if (body_size < large && request_.text_size < large)
    return write(std::move(idle), /*checks_open=*/true);
  while (idle && !idle->is_open()) idle = pool_->take(target_, /*with_slot=*/false).channel;
  idle ? write(std::move(idle)) : take_channel();
}

void UpstreamRequest::on_stale() {
  channel_.reset();
  take_channel();
}

// A restart declines a request once, on the old connection. More than that is an overload.
void UpstreamRequest::on_declined(std::string&& body, std::string_view cause) {
  constexpr int tries_per_upstream = 3;
  channel_.reset();
  body_ = std::move(body);
  count_memory();
  if (++times_declined_ % tries_per_upstream != 0) return take_channel();
  log_failure(cause);
  connect(target_);
}

void UpstreamRequest::write(http::ChannelPtr channel, bool checks_open) {
  ONCEGUARD_ASSERT(channel_ == nullptr);
  const config::Config& config = *generation_->config;
  channel_ = std::move(channel);
  keeps_body_ = checks_open;
  channel_->begin_head(*this, request_.method, request_.target, authority());
  forward_headers(*channel_, request_,
                  {.peer_address = peer_address_,
                   .peer_is_trusted = generation_->gate.rules().trusts(peer_address_),
                   .peer_uses_tls = config.tls != nullptr,
                   .passes_expect = passes_expect_,
                   .passes_upgrade = passes_upgrade_},
                  stamp_);
  const http::Channel::Sending sending{
      .content_length = is_whole_ && request_.has_body ? body_.size() : request_.content_length,
      .is_whole = is_whole_,
      .wants_tunnel = passes_upgrade_,
      .is_last = !pinned_ && config.limits.upstream_idle_timeout == Duration{},
      .checks_open = checks_open};
  channel_->end_head(sending, keeps_body_ ? body_ : std::exchange(body_, {}));
  count_memory();
  handler_->on_sending();
  if (backlog() == 0) on_upstream_drained();
}

Delivery UpstreamRequest::delivery() const {
  return channel_ || failed_ ? Delivery::maybe_sent : Delivery::not_sent;
}

void UpstreamRequest::pause_answer(bool paused) {
  if (channel_) channel_->pause_answer(paused);
}

void UpstreamRequest::cancel() {
  dial_.reset();
  if (channel_) std::exchange(channel_, nullptr)->close();
  if (failed_) std::exchange(failed_, nullptr)->close();
  place_in_queue_.reset();
  slot_.reset();
  std::string{}.swap(body_);
  count_memory();
}

void UpstreamRequest::on_upstream_drained() {
  count_memory();
  handler_->on_upstream_drained();
}

void UpstreamRequest::on_answer_head(http::Head&& head) {
  if (head.status == http::switching_protocols && !passes_upgrade_) {
    return on_upstream_failure("it switched protocols unasked");
  }
  answer_ = std::move(head);
  if (sighting_ && answer_.status >= 200) sighting_->on_answer_head(view_of(answer_));
  answer_.status < 200 ? handler_->on_interim(view_of(answer_))
                       : handler_->on_answer_head(view_of(answer_));
}

void UpstreamRequest::on_answer_body(std::string_view piece) {
  if (sighting_) sighting_->on_answer_body(piece);
  handler_->on_answer_body(piece);
}

void UpstreamRequest::on_answer_trailers(http::Head&& trailers) {
  trailers_ = std::make_unique<http::Head>(std::move(trailers));
  if (sighting_) sighting_->on_answer_trailers(trailers_->headers);
}

void UpstreamRequest::on_answer_end() {
  if (pool_ != nullptr && is_whole_ && channel_->is_reusable()) give_back();
  cancel();
  if (trailers_ && !trailers_->headers.empty()) handler_->on_answer_trailers(trailers_->headers);
  handler_->on_answer_end();
}

void UpstreamRequest::give_back() {
  channel_->pause_answer(false);
  if (!pinned_) return pool_->give_back(target_, {std::move(channel_), std::move(slot_)});
  *pinned_ = {generation_, pool_, target_, std::move(channel_)};
}

void UpstreamRequest::log_failure(std::string_view cause) const {
  static log::Throttle throttle;
  throttle.warn("the upstream failed",
                {{"upstream", pool_ != nullptr ? pool_->authority_of(target_) : authority_},
                 {"record", stamp_.record_id},
                 {"cause", cause}});
}

void UpstreamRequest::on_upstream_failure(std::string_view cause) {
  const bool was_tunnel = answer_.status == http::switching_protocols;
  if (!was_tunnel) log_failure(cause);
  failed_ = std::move(channel_);
  failed_->find_delivery([this](Delivery delivery) {
    cancel();
    handler_->on_upstream_failure(delivery);
  });
}

}  // namespace onceguard::gateway
