#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/task.hpp"
#include "net/dial.hpp"
#include "stores/redis/deployment.hpp"
#include "stores/redis/resp.hpp"

namespace onceguard::stores::redis {

struct Answer {
  Value value;
  // Why no reply will come; empty if one came.
  std::string_view loss;
  // False if the request cannot have reached the server.
  bool sent = true;
};

// A connection to one server. It logs in, pairs replies with requests, and reconnects.
class NodeConnection final : net::Stream::Handler {
 public:
  enum class Peer { server, sentinel };
  enum class State {
    // No attempt to connect has failed yet, so commands wait.
    connecting,
    ready,
    // The last attempt failed, so commands fail at once.
    down,
  };
  using AnswerHandler = std::function<void(const Answer&)>;

  // Neither `on_change` nor a handler may destroy the connection.
  NodeConnection(net::Loop& loop, Deployment& deployment, Peer peer, Task on_change);
  NodeConnection(const NodeConnection&) = delete;
  NodeConnection& operator=(const NodeConnection&) = delete;

  // Leaves the present server, if any, for this one.
  void connect_to(const net::Endpoint& endpoint);
  // Leaves the present server and stays down until connect_to().
  void suspend(std::string_view cause);
  // Takes no more commands, waits for the outstanding replies, and then reconnects.
  void retire(std::string_view cause);

  State state() const { return state_; }
  const net::Endpoint& endpoint() const { return endpoint_; }
  // Why it is down, naming the server.
  const std::string& cause() const { return cause_; }
  // Differs for each start of a server; empty where INFO is forbidden.
  const std::string& run_id() const { return run_id_; }

  // Why the server may forget records, or empty.
  const std::string& why_not_durable() const { return why_not_durable_; }
  // Asks the server for its settings again, at most once a second, since they can be fixed while it
  // runs. Call it only while ready.
  void recheck_durability();

  // While ready: append one command to the buffer that this returns, and flush in the same turn.
  std::string& request(AnswerHandler handler);
  void flush();

 private:
  struct Request {
    AnswerHandler handler;
    std::uint64_t first_byte;
  };

  void dial();
  void greet(net::StreamPtr stream);
  void on_info(const Answer& answer);
  void require_all_slots(const Task& then);
  void check_durability(std::string_view info, Task then);
  void become_ready();
  void on_timer();
  void on_input() override;
  void on_input_end() override;
  void on_failure(std::string_view cause) override;
  void set_down(std::string_view cause);
  void fail(std::string_view cause);
  void hang_up(std::string_view cause);

  net::Loop& loop_;
  Deployment& deployment_;
  Peer peer_;
  Task on_change_;
  net::Endpoint endpoint_;
  State state_ = State::connecting;
  bool retiring_ = false;
  std::string cause_;
  std::string run_id_;
  std::string why_not_durable_;
  TimePoint durability_checked_at_;
  TimePoint ready_since_;
  Reader reader_;
  std::deque<Request> requests_;
  std::string unflushed_;
  std::uint64_t flushed_ = 0;
  std::unique_ptr<net::Dial> dial_;
  net::StreamPtr stream_;
  // Times the pause before reconnecting, the wait for a reply, or the idle time before a PING.
  net::Deadline timer_;
};

}  // namespace onceguard::stores::redis
