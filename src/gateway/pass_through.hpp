#pragma once

#include <string_view>

#include "gateway/upstream_request.hpp"
#include "guard/guarded_call.hpp"

namespace onceguard::gateway {

// A request without a claim. Both bodies stream, and it ends as soon as its client has gone.
class PassThrough final : private http::UpstreamStream::Handler {
 public:
  // It uses the host's timer and on_finished(). `admission` has no route outside the routes.
  PassThrough(const std::shared_ptr<Generation>& generation, guard::GuardedCall::Host& host,
              http::IncomingStream& client, UpstreamRequest& upstream, guard::Admission admission)
      : generation_(generation),
        host_(host),
        client_(&client),
        upstream_(upstream),
        admission_(std::move(admission)) {}

  void start(const http::Head& request);

  void flush_request();
  void on_client_silent();
  void on_client_drained();
  void on_client_gone();
  void on_timer();
  void cut() { give_up(upstream_.delivery(), policy::Outcome::upstream_timeout); }

  const guard::Admission& admission() const { return admission_; }
  bool has_begun_answer() const { return phase_ != Phase::awaiting; }
  // Once the answer has begun, the route is of no more use.
  void forget_route() { admission_.route = nullptr; }

 private:
  enum class Phase { awaiting, relaying, tunnel, finished };

  void on_sending() override { watch_silence(); }
  void on_upstream_drained() override;
  void on_interim(const http::AnswerHead& head) override;
  void on_answer_head(const http::AnswerHead& head) override;
  void on_answer_body(std::string_view piece) override;
  void flush_answer() override;
  void on_answer_trailers(http::Headers trailers) override;
  void on_answer_end() override;
  void on_upstream_failure(http::Delivery delivery) override;

  void watch_silence();
  void give_up(http::Delivery delivery, policy::Outcome if_sent);
  // Returns the client's stream, for one last call.
  http::IncomingStream& finish();

  const std::shared_ptr<Generation>& generation_;
  guard::GuardedCall::Host& host_;
  http::IncomingStream* client_;
  UpstreamRequest& upstream_;
  guard::Admission admission_;
  Phase phase_ = Phase::awaiting;
  bool owes_continue_ = false;
  bool client_is_silent_ = false;
};

}  // namespace onceguard::gateway
