#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/budget.hpp"
#include "guard/gate.hpp"
#include "guard/tool_stream.hpp"
#include "http/streams.hpp"

namespace onceguard::guard {

// One whole request on a guarded route, from its claim to its answer. It has no socket and no
// clock: it hears events, and talks to two streams and its host. Once it has a claim it outlives
// its client, since the upstream's answer must be recorded either way.
//
//   admitting ──► forwarding ──► settling ──► finished
//       └─ refused, replaying, or unprotected ───┘
class GuardedCall final : private http::UpstreamStream::Handler {
 public:
  class Host {
   public:
    // on_timer() is called after this long, unless the timer is set again or cleared.
    virtual void set_timer(Duration from_now) = 0;
    virtual void clear_timer() = 0;
    // Each of these two is the last call. The host must not destroy the GuardedCall inside it.
    // The request has no claim, and is to be passed on like any other.
    virtual void pass_through(Admission admission) = 0;
    virtual void on_finished() = 0;

   protected:
    ~Host() = default;
  };

  // All of these, and what `request` points to, must last until the host's last call. The request's
  // body may go once it is being sent.
  GuardedCall(Gate& gate, Budget& budget, Host& host, const http::RequestView& request,
              http::ClientStream& client, http::UpstreamStream& upstream);

  void start(const policy::Route& route);

  void on_client_silent();
  void on_client_gone();
  void on_client_drained();
  void on_timer();
  // Stops waiting for the upstream, at the end of a shutdown.
  void cut();

  // With the outcome that the client was told, or would have been.
  const Admission& admission() const { return admission_; }

 private:
  enum class Phase { admitting, replaying, forwarding, settling, finished };

  void on_admitted(Admission&& admission);
  void begin_replay(const http::Answer& answer);
  void go_on_replaying();

  void on_interim(const http::AnswerHead& head) override;
  void on_answer_head(const http::AnswerHead& head) override;
  void on_answer_body(std::string_view piece) override;
  void flush_answer() override;
  void on_answer_trailers(http::Headers trailers) override { trailers_ = trailers; }
  void on_answer_end() override;
  void on_upstream_failure(http::Delivery delivery) override;

  void send_head(std::optional<std::uint64_t> length);
  void send_held_body();
  // True once body_ is the result's event.
  bool pass_events_before_result();
  void settle();
  void note_progress();
  // The client gets nothing more. Waits for the upstream's answer only in order to record it.
  void linger(Duration at_most);
  void give_up(http::Delivery delivery, policy::Outcome if_sent);
  void begin_settling();
  void deliver();
  void refuse(policy::Outcome outcome, std::string_view reason = {});
  void break_off(http::ClientStream& client, policy::Outcome outcome);
  void finish();

  const policy::Route& route() const { return *admission_.route; }
  bool is_relaying() const { return client_ != nullptr && is_reported_; }

  Gate& gate_;
  Host& host_;
  http::RequestView request_;
  // Null once the client has been answered or has gone.
  http::ClientStream* client_;
  http::UpstreamStream& upstream_;
  Phase phase_ = Phase::admitting;
  Offloader::Patience patience_;
  // Owns the claim.
  Admission admission_;
  // The request has been counted, and its client has got a head or a refusal.
  bool is_reported_ = false;

  http::AnswerHead answer_;
  http::Headers trailers_;
  // Set while a tool's events are read one by one.
  std::optional<ToolStream> tool_stream_;
  // The body so far. It is only the unsent end of a tool's events, or of a body over max_result.
  std::string body_;
  std::size_t body_sent_ = 0;
  bool body_fits_ = true;
  Budget::Share body_share_;
};

}  // namespace onceguard::guard
