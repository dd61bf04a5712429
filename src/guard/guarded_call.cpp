#include "guard/guarded_call.hpp"

#include <algorithm>
#include <utility>

#include "base/assert.hpp"
#include "base/log.hpp"
#include "formats/event_stream.hpp"
#include "formats/grpc.hpp"
#include "guard/refusals.hpp"
#include "guard/relaying.hpp"
#include "guard/stored_answer.hpp"
#include "http/pieces.hpp"

namespace onceguard::guard {

using http::Delivery;
using policy::Outcome;

GuardedCall::GuardedCall(Gate& gate, Budget& budget, Host& host, const http::RequestView& request,
                         http::ClientStream& client, http::UpstreamStream& upstream)
    : gate_(gate),
      host_(host),
      request_(request),
      client_(&client),
      upstream_(upstream),
      body_share_(budget) {}

void GuardedCall::start(const policy::Route& route) {
  admission_.route = &route;
  patience_.store(route.timeout, std::memory_order_relaxed);
  gate_.admit(
      route, request_, [this](Admission&& admission) { on_admitted(std::move(admission)); },
      &patience_);
}

void GuardedCall::on_admitted(Admission&& admission) {
  ONCEGUARD_ASSERT(phase_ == Phase::admitting);
  ONCEGUARD_ASSERT(!admission.claim || !admission.answer);
  admission_ = std::move(admission);
  request_.body = {};
  if (client_ == nullptr) {
    gate_.end(admission_, core::Ending::not_started, nullptr);
    return finish();
  }
  if (admission_.answer) {
    if (!admission_.shared_body.empty()) return begin_replay(*admission_.answer);
    std::exchange(client_, nullptr)->send_answer(*admission_.answer);
    return finish();
  }
  if (!admission_.claim) {
    phase_ = Phase::finished;
    return host_.pass_through(std::move(admission_));
  }
  phase_ = Phase::forwarding;
  host_.set_timer(route().timeout);
  const core::Claim& claim = admission_.claim;
  upstream_.send(*this, {claim.id(), claim.attempt(), claim.attempt_id()});
}

void GuardedCall::begin_replay(const http::Answer& answer) {
  phase_ = Phase::replaying;
  is_reported_ = true;
  client_->begin_head(answer.status, {});
  for (const auto& [name, value] : answer.headers) client_->add_header(name, value);
  client_->end_head(answer.trailers.empty() ? std::optional{admission_.shared_body.size()}
                                            : std::nullopt);
  go_on_replaying();
}

void GuardedCall::go_on_replaying() {
  if (!http::send_in_pieces(*client_, admission_.shared_body)) return;
  if (admission_.answer) copy_trailers(*client_, views_of(admission_.answer->trailers));
  std::exchange(client_, nullptr)->end_answer();
  finish();
}

// A client that has closed its side has most likely given up, but it may still wait for its answer.
void GuardedCall::on_client_silent() {
  patience_ = std::min<Duration>(patience_, std::chrono::seconds{1});
}

void GuardedCall::on_client_gone() {
  patience_ = Duration::zero();
  const bool was_relaying = is_relaying();
  client_ = nullptr;
  if (phase_ == Phase::replaying) return finish();
  if (phase_ != Phase::forwarding || !was_relaying) return;
  upstream_.pause_answer(false);
  linger(route().timeout + route().linger);
}

void GuardedCall::on_client_drained() {
  if (phase_ == Phase::replaying) return go_on_replaying();
  if (phase_ != Phase::forwarding) return;
  upstream_.pause_answer(false);
  note_progress();
}

void GuardedCall::on_interim(const http::AnswerHead& head) {
  // A 100 is not passed on, because the client has already sent its whole body.
  if (client_ == nullptr || client_->is_congested() || head.status == 100) return;
  copy_head(*client_, head, admission_);
  client_->end_interim_head();
}

void GuardedCall::on_answer_head(const http::AnswerHead& head) {
  ONCEGUARD_ASSERT(phase_ == Phase::forwarding);
  answer_ = head;
  // Only an answer with a body is streamed. Any other is sent after its record is written.
  if (!head.has_body || !is_streamed(head)) return;
  if (route().mode == policy::Mode::mcp && head.status == 200 &&
      formats::is_event_stream(head.headers) && formats::applied_codings(head.headers) == 0) {
    tool_stream_.emplace();
  }
  if (client_ != nullptr) send_head(tool_stream_ ? std::nullopt : head.content_length);
}

void GuardedCall::on_answer_body(std::string_view piece) {
  body_ += piece;
  body_fits_ = body_fits_ && body_.size() <= route().max_result;
}

// This is never called between an answer's last piece and its end, so a client does not have the
// whole of a streamed answer before its record is written.
void GuardedCall::flush_answer() {
  // The server may keep the stream open, and the client need not wait for that.
  if (tool_stream_ && pass_events_before_result()) return settle();
  // When memory is short the answer is still delivered, since the work has run, but is not stored.
  if (body_.size() > Budget::allowance && body_share_.budget().is_exhausted()) body_fits_ = false;
  if (!body_fits_) tool_stream_.reset();
  // A gRPC reply may be a stream. Its client has no outcome before the trailers, which wait.
  const bool is_grpc_reply = !body_.empty() && formats::is_grpc(answer_.headers);
  if (client_ != nullptr && (is_relaying() || !body_fits_ || is_grpc_reply)) {
    if (!is_relaying()) send_head(is_grpc_reply ? std::nullopt : answer_.content_length);
    if (!tool_stream_) send_held_body();
    client_->flush();
    if (client_->is_congested()) upstream_.pause_answer(true);
  }
  if (!body_fits_) {
    std::string{}.swap(body_);
    body_sent_ = 0;
  }
  body_share_.set(body_.size());
  note_progress();
}

bool GuardedCall::pass_events_before_result() {
  if (!tool_stream_) return false;
  const std::size_t passable = tool_stream_->scan(body_, gate_.rules().limits.json_depth);
  const std::size_t result_size = tool_stream_->result_size();
  if (client_ != nullptr && passable > 0) client_->send_body({body_.data(), passable});
  body_.erase(0, passable);
  if (result_size > 0) {
    body_.resize(result_size);
    // A client that has read a CR waits to see whether an LF follows.
    if (body_.ends_with('\r')) body_ += '\n';
  }
  body_fits_ = body_.size() <= route().max_result;
  return result_size > 0;
}

void GuardedCall::on_answer_end() {
  if (tool_stream_ && !pass_events_before_result())
    return give_up(Delivery::maybe_sent, Outcome::upstream_failed);
  settle();
}

void GuardedCall::settle() {
  begin_settling();
  // While it is written, the body is also copied into the stored answer, record and command.
  constexpr std::size_t copies = 4;
  body_share_.set(copies * body_.size());
  const std::string_view kept = body_fits_ ? std::string_view{body_} : "";
  gate_.settle(admission_, {answer_.status, answer_.headers, kept, trailers_}, body_fits_,
               [this] { deliver(); });
}

void GuardedCall::on_upstream_failure(Delivery delivery) {
  give_up(delivery, Outcome::upstream_failed);
}

void GuardedCall::on_timer() {
  ONCEGUARD_ASSERT(phase_ == Phase::forwarding);
  // The delay is the client's and not the upstream's. The client's connection has its own timeout.
  if (is_relaying() && client_->is_congested()) return;
  const Delivery delivery = upstream_.delivery();
  if (delivery == Delivery::not_sent || is_reported_ || route().linger == Duration{}) {
    return give_up(delivery, Outcome::upstream_timeout);
  }
  refuse(Outcome::upstream_timeout);
  linger(route().linger);
}

void GuardedCall::cut() {
  if (phase_ == Phase::forwarding) return give_up(upstream_.delivery(), Outcome::upstream_timeout);
  if (phase_ == Phase::admitting) refuse(Outcome::overloaded, "the gateway is shutting down");
  if (phase_ != Phase::replaying) return;
  refuse(Outcome::overloaded);
  finish();
}

void GuardedCall::send_head(std::optional<std::uint64_t> length) {
  is_reported_ = true;
  relay_head(*client_, answer_, length, gate_, admission_);
}

void GuardedCall::send_held_body() {
  client_->send_body(std::string_view{body_}.substr(body_sent_));
  body_sent_ = body_.size();
}

// Progress restarts `timeout` and `linger` only while the answer is streamed to the client.
void GuardedCall::note_progress() {
  if (is_relaying()) host_.set_timer(route().timeout + route().linger);
}

void GuardedCall::linger(Duration at_most) {
  ONCEGUARD_ASSERT(client_ == nullptr && is_reported_);
  host_.set_timer(at_most);
}

// No answer will come. Only a request that certainly never left may run again.
void GuardedCall::give_up(Delivery delivery, Outcome if_sent) {
  const bool was_queued = upstream_.is_queued();
  begin_settling();
  const bool may_have_run = delivery == Delivery::maybe_sent;
  const Outcome outcome = may_have_run ? if_sent
                          : was_queued ? Outcome::overloaded
                                       : Outcome::upstream_unreachable;
  if (may_have_run) {
    log::warn("the outcome is unknown",
              {{"record", admission_.record_id}, {"cause", name_of(outcome)}});
  }
  gate_.end(admission_, may_have_run ? core::Ending::unknown : core::Ending::not_started,
            [this, outcome] {
              refuse(outcome, outcome == Outcome::overloaded ? "limits.upstream_connections" : "");
              finish();
            });
}

void GuardedCall::begin_settling() {
  ONCEGUARD_ASSERT(phase_ == Phase::forwarding);
  phase_ = Phase::settling;
  host_.clear_timer();
  upstream_.cancel();
}

void GuardedCall::deliver() {
  if (client_ != nullptr) {
    const auto length = answer_.has_body ? body_.size() : answer_.content_length;
    if (!is_relaying()) send_head(trailers_.empty() ? length : std::nullopt);
    send_held_body();
    copy_trailers(*client_, trailers_);
    std::exchange(client_, nullptr)->end_answer();
  } else if (!is_reported_) {
    // The client has gone, so this call only reports the request to the observer.
    gate_.annotate(admission_, [](std::string_view /*name*/, std::string_view /*value*/) {});
  }
  finish();
}

void GuardedCall::refuse(Outcome outcome, std::string_view reason) {
  http::ClientStream* const client = std::exchange(client_, nullptr);
  if (std::exchange(is_reported_, true)) {
    if (client != nullptr) break_off(*client, outcome);
    return;
  }
  admission_.outcome = outcome;
  const http::Answer refusal = gate_.refuse(admission_, request_, outcome, reason);
  if (client != nullptr) client->send_answer(refusal);
}

// Ends an answer that has begun. gRPC and MCP can still tell the client why.
void GuardedCall::break_off(http::ClientStream& client, Outcome outcome) {
  if (phase_ == Phase::replaying || (!tool_stream_ && !formats::is_grpc(answer_.headers)))
    return client.abort();
  const http::Answer refusal = refusal_answer(
      gate_.rules(), &route(), request_,
      {.outcome = outcome, .rpc_id = admission_.rpc_id, .record_id = admission_.record_id});
  if (!tool_stream_) {
    for (const auto& [name, value] : refusal.headers) {
      if (name.starts_with("grpc-")) client.add_trailer(name, value);
    }
  } else if (!tool_stream_->is_resumable()) {
    std::string event;
    formats::append_event(event, {}, refusal.body);
    client.send_body(event);
  }
  client.end_answer();
}

void GuardedCall::finish() {
  ONCEGUARD_ASSERT(phase_ != Phase::forwarding && phase_ != Phase::finished && client_ == nullptr);
  ONCEGUARD_ASSERT(!admission_.claim || admission_.claim.lease()->has_ended);
  phase_ = Phase::finished;
  std::string{}.swap(body_);
  body_share_.set(0);
  admission_.body_storage.reset();
  host_.on_finished();
}

}  // namespace onceguard::guard
