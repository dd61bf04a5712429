#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string_view>

#include "base/budget.hpp"
#include "gateway/pass_through.hpp"
#include "gateway/upstream_request.hpp"
#include "guard/guarded_call.hpp"
#include "observe/census.hpp"
#include "telemetry/metrics.hpp"

namespace onceguard::gateway {

// One request in the gateway. It collects the body if the route needs it, and then hands
// its events to a guarded call or, for a request without a claim, to a pass-through.
class Exchange final : public http::RequestHandler, private guard::GuardedCall::Host {
 public:
  using List = std::list<std::shared_ptr<Exchange>>;

  // What the exchanges of one loop share.
  struct Context {
    net::Loop& loop;
    Budget& budget;
    // Both are null if there is no admin listener to show what they count.
    telemetry::Metrics* metrics = nullptr;
    observe::Census* census = nullptr;
    // Owns each exchange until it has finished.
    List running;
    // Owns a finished exchange until this turn of the loop ends, since it may still be on the
    // stack.
    List finished;
  };

  static void serve(Context& context, std::shared_ptr<Generation> generation,
                    http::IncomingStream& client, http::Head&& request);

  Exchange(Context& context, std::shared_ptr<Generation> generation, http::IncomingStream& client,
           http::Head&& request);

  // Ends the request at once, when a shutdown has run out of time.
  void cut();

  // Lets go of its generation if all that is left is to pass bytes on. That can take days, and each
  // reload would leave a whole config in memory for the sake of one WebSocket.
  void move_on_to(const std::shared_ptr<Generation>& newest);

 private:
  struct Names {
    std::string route;
    std::string service;
  };

  void start();
  void count_for_census();
  bool may_collect(std::uint64_t body_size);
  bool pass_if_grpc_stream();
  void pass_uncollected();
  http::RequestView request_so_far() const;
  void call();
  void refuse(policy::Outcome outcome, std::string_view reason);
  void act_on(guard::Admission admission);
  void on_timer();
  // Logs and times the request once: when it is answered or, if the client left, when the work
  // ends.
  void report(int status);
  bool is_unguarded_write(int status) const;

  void on_request_body(std::string_view piece) override;
  void on_request_end() override;
  void flush_request() override;
  void on_client_silent() override;
  void on_client_drained() override;
  void on_answered(int status) override { report(status); }
  void on_client_gone() override;

  void set_timer(Duration from_now) override { deadline_.set(from_now); }
  void clear_timer() override { deadline_.clear(); }
  void pass_through(guard::Admission admission) override;
  void on_finished() override;

  std::string_view route_name() const;
  std::string_view service_name() const;

  guard::Gate& gate() { return generation_->gate; }
  bool is_collecting() const { return !call_ && !pass_through_; }

  Context& context_;
  std::shared_ptr<Generation> generation_;
  // Unset once it has finished.
  std::optional<List::iterator> place_;
  net::Deadline deadline_;
  // Not to be used once the call or the pass-through has it.
  http::IncomingStream& client_;
  http::Head request_;
  std::size_t service_ = policy::top_level;
  const policy::Route* route_ = nullptr;
  // Set once it has left the generation that these names are from.
  std::unique_ptr<const Names> former_names_;
  // Unset if no report is needed, or once it has been made.
  std::optional<TimePoint> started_;
  // Set if the request was refused before a call began.
  std::optional<policy::Outcome> refused_as_;
  bool is_grpc_ = false;
  bool client_is_gone_ = false;
  bool client_is_silent_ = false;
  // The client closed its side before any answer, as after a time-out. It is still answered.
  bool client_gave_up_ = false;
  UpstreamRequest upstream_;
  std::optional<guard::GuardedCall> call_;
  // Takes the place of the call, if there was one.
  std::optional<PassThrough> pass_through_;
};

}  // namespace onceguard::gateway
