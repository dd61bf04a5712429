#include "gateway/pass_through.hpp"

#include <utility>

#include "base/assert.hpp"
#include "guard/relaying.hpp"

namespace onceguard::gateway {
namespace {

using http::Delivery;
using policy::Outcome;

// For an upstream that ignores Expect: 100-continue.
constexpr Duration continue_timeout{1000};

// A client that has closed its side may have left. Writing to it shows whether it has, but a
// stalled answer, such as a quiet event stream, writes nothing. So that is ended after this long.
constexpr Duration silent_client_timeout{1000};

}  // namespace

void PassThrough::start(const http::Head& request) {
  ONCEGUARD_ASSERT(!admission_.claim && !admission_.answer);
  owes_continue_ = request.expects_continue;
  upstream_.pass_expect_and_upgrade();
  upstream_.send(*this, {admission_.record_id});
}

void PassThrough::flush_request() {
  upstream_.flush();
  watch_silence();
  if (upstream_.is_whole() && phase_ != Phase::tunnel) return;
  client_->pause_request(upstream_.backlog() >= http::congestion_threshold);
}

void PassThrough::on_upstream_drained() {
  watch_silence();
  client_->pause_request(false);
}

void PassThrough::on_client_silent() {
  client_is_silent_ = true;
  if (phase_ == Phase::tunnel) upstream_.end_output();
  watch_silence();
}

void PassThrough::on_client_drained() {
  upstream_.pause_answer(false);
  watch_silence();
}

void PassThrough::on_client_gone() {
  finish();
}

void PassThrough::on_interim(const http::AnswerHead& head) {
  if (head.status == http::switching_protocols) {
    phase_ = Phase::tunnel;
    guard::copy_head(*client_, head, admission_);
    return client_->end_head_and_tunnel();
  }
  if (client_->is_congested() || (head.status == 100 && !std::exchange(owes_continue_, false)))
    return;
  guard::copy_head(*client_, head, admission_);
  client_->end_interim_head();
}

void PassThrough::on_answer_head(const http::AnswerHead& head) {
  phase_ = Phase::relaying;
  owes_continue_ = false;
  guard::relay_head(*client_, head, head.content_length, generation_->gate, admission_);
}

void PassThrough::on_answer_body(std::string_view piece) {
  client_->send_body(piece);
}

void PassThrough::flush_answer() {
  if (phase_ != Phase::awaiting) {
    client_->flush();
    if (client_->is_congested()) upstream_.pause_answer(true);
  }
  watch_silence();
}

void PassThrough::on_answer_trailers(http::Headers trailers) {
  const http::HopByHop hop_by_hop{trailers};
  for (const auto& [name, value] : trailers) {
    if (!hop_by_hop.contains(name) && !http::is_reserved_header(name))
      client_->add_trailer(name, value);
  }
}

void PassThrough::on_answer_end() {
  finish().end_answer();
}

void PassThrough::on_upstream_failure(Delivery delivery) {
  give_up(delivery, Outcome::upstream_failed);
}

// Restarts the time-out. It is called on any progress.
void PassThrough::watch_silence() {
  // Until there is a channel, connect_timeout applies instead.
  if (upstream_.delivery() == Delivery::not_sent) return;
  const config::Limits& limits = generation_->config->limits;
  if (owes_continue_ && !upstream_.is_whole()) {
    host_.set_timer(continue_timeout);
  } else if (client_is_silent_ && phase_ == Phase::relaying) {
    host_.set_timer(silent_client_timeout);
  } else if (admission_.route != nullptr && upstream_.is_whole() && phase_ == Phase::awaiting) {
    host_.set_timer(admission_.route->timeout);
  } else {
    host_.set_timer(client_is_silent_ ? limits.body_timeout : limits.stream_timeout);
  }
}

void PassThrough::on_timer() {
  // The client is the slow side, and its connection has its own time-out for that.
  if (phase_ != Phase::awaiting && client_->is_congested()) return;
  if (!upstream_.is_whole() && std::exchange(owes_continue_, false)) {
    client_->send_continue();
    return watch_silence();
  }
  cut();
}

void PassThrough::give_up(Delivery delivery, Outcome if_sent) {
  if (phase_ != Phase::awaiting) return finish().abort();
  admission_.outcome = delivery == Delivery::maybe_sent ? if_sent : Outcome::upstream_unreachable;
  finish().send_answer(generation_->gate.refuse(admission_, upstream_.view(), admission_.outcome));
}

http::IncomingStream& PassThrough::finish() {
  ONCEGUARD_ASSERT(phase_ != Phase::finished);
  phase_ = Phase::finished;
  host_.on_finished();
  return *std::exchange(client_, nullptr);
}

}  // namespace onceguard::gateway
