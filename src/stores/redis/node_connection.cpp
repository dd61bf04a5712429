#include "stores/redis/node_connection.hpp"

#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "stores/redis/durability.hpp"

namespace onceguard::stores::redis {
namespace {

constexpr Duration redial_pause{100};
// An idle connection gets a PING after this long. That keeps firewalls from dropping it, and
// notices if they have.
constexpr Duration longest_idle{5000};
constexpr Duration recheck_pause{1000};
constexpr std::size_t kept_buffer = 256 << 10;

// A server that hides INFO from this user can still be the store.
bool hides_command(Value reply) {
  return reply.error_code() == "NOPERM" || reply.error().starts_with("ERR unknown command");
}

}  // namespace

NodeConnection::NodeConnection(net::Loop& loop, Deployment& deployment, Peer peer, Task on_change)
    : loop_(loop),
      deployment_(deployment),
      peer_(peer),
      on_change_(std::move(on_change)),
      timer_(loop, [this] { on_timer(); }) {}

void NodeConnection::connect_to(const net::Endpoint& endpoint) {
  state_ = State::connecting;
  hang_up("Redis has a new primary");
  endpoint_ = endpoint;
  dial();
}

void NodeConnection::suspend(std::string_view cause) {
  state_ = State::down;
  cause_ = cause;
  hang_up(cause);
  on_change_();
}

void NodeConnection::retire(std::string_view cause) {
  if (!stream_ || std::exchange(retiring_, true)) return;
  set_down(cause);
  on_change_();
}

std::string& NodeConnection::request(AnswerHandler handler) {
  if (requests_.empty()) timer_.set(deployment_.settings().timeout);
  requests_.push_back({std::move(handler), flushed_ + unflushed_.size()});
  return unflushed_;
}

void NodeConnection::flush() {
  if (unflushed_.empty()) return;
  flushed_ += unflushed_.size();
  stream_->output().append(unflushed_);
  unflushed_.clear();
  if (unflushed_.capacity() > kept_buffer) unflushed_.shrink_to_fit();
  stream_->flush();
}

void NodeConnection::dial() {
  const Settings& settings = deployment_.settings();
  const bool plain = peer_ == Peer::sentinel && !settings.sentinel_tls;
  dial_ = net::dial(loop_, endpoint_, plain ? nullptr : deployment_.tls(), settings.timeout,
                    [this](net::StreamPtr stream, std::string_view cause) {
                      if (stream) return greet(std::move(stream));
                      fail(std::string{cause});
                    });
}

// No command is sent before the greeting is answered: it could land in the wrong database, and a
// frozen server still accepts connections.
void NodeConnection::greet(net::StreamPtr stream) {
  stream_ = std::move(stream);
  stream_->start(*this);
  reader_ = Reader{};
  flushed_ = 0;

  const auto or_retire = [this](std::string_view what) {
    return [this, what](const Answer& answer) {
      if (answer.value.is_error()) retire(concat({what, answer.value.error()}));
    };
  };
  const Settings& settings = deployment_.settings();
  const Login& login = peer_ == Peer::server ? settings.login : settings.sentinel_login;
  if (!login.user.empty()) {
    append_command(request(or_retire("the user or password was refused: ")),
                   {"AUTH", login.user, login.password});
  } else if (!login.password.empty()) {
    append_command(request(or_retire("the password was refused: ")), {"AUTH", login.password});
  }
  if (peer_ == Peer::server && settings.database != 0) {
    append_command(request(or_retire("the database was refused: ")),
                   {"SELECT", std::to_string(settings.database)});
  }
  append_command(request([this](const Answer& answer) { on_info(answer); }), {"INFO"});
  flush();
}

void NodeConnection::on_info(const Answer& answer) {
  if (!answer.loss.empty() || retiring_) return;
  if (answer.value.error_code() == "NOAUTH") {
    return retire(peer_ == Peer::server ? "it wants a password, and the URL has none"
                                        : "it wants a password; set sentinel_password");
  }
  if (answer.value.is_error() && !hides_command(answer.value)) return retire(answer.value.error());

  const std::string_view info = answer.value.text();
  run_id_ = info_field(info, "run_id");
  if (peer_ == Peer::sentinel) return become_ready();
  deployment_.note_greeting(info);
  const std::string_view objection = deployment_.objection_to(info);
  if (!objection.empty()) return retire(objection);
  if (deployment_.settings().layout != Layout::single || info_field(info, "cluster_enabled") != "1")
    return check_durability(info, [this] { become_ready(); });
  require_all_slots(
      [this, info = std::string{info}] { check_durability(info, [this] { become_ready(); }); });
}

// Aliyun's proxy calls itself a cluster too. Only a real node redirects the keys of other shards.
void NodeConnection::require_all_slots(const Task& then) {
  constexpr int probes = 64;
  for (int at = 1; at <= probes; ++at) {
    const auto on_reply = [this, then = at == probes ? then : nullptr](const Answer& answer) {
      if (answer.value.error_code() == "MOVED")
        retire("the server is part of a cluster; use redis+cluster://");
      if (then && answer.loss.empty() && !retiring_) then();
    };
    const std::string key = concat({deployment_.settings().prefix, "~probe:", std::to_string(at)});
    append_command(request(on_reply), {"GET", key});
  }
  flush();
}

void NodeConnection::check_durability(std::string_view info, Task then) {
  durability_checked_at_ = loop_.now();
  if (deployment_.settings().may_forget) return then();
  const auto conclude = [this, info = std::string{info},
                         then = std::move(then)](std::string_view appendfsync) {
    why_not_durable_ = redis::why_not_durable(deployment_.settings(), info, appendfsync);
    if (why_not_durable_.empty() && appendfsync.empty())
      deployment_.warn_of_hidden_settings(net::to_string(endpoint_));
    then();
  };
  if (info_field(info, "aof_enabled") != "1") return conclude({});
  // INFO does not show appendfsync, so ask CONFIG, which hosted servers often refuse.
  const auto on_config = [this, conclude](const Answer& answer) {
    if (answer.loss.empty() && !retiring_) conclude(answer.value[1].text());
  };
  append_command(request(on_config), {"CONFIG", "GET", "appendfsync"});
  flush();
}

void NodeConnection::recheck_durability() {
  if (loop_.now() - durability_checked_at_ < recheck_pause) return;
  durability_checked_at_ = loop_.now();
  const auto on_reply = [this](const Answer& answer) {
    if (answer.value.is_text() && !retiring_) check_durability(answer.value.text(), [] {});
  };
  append_command(request(on_reply), {"INFO"});
}

void NodeConnection::become_ready() {
  if (!cause_.empty()) log::info("connected to Redis", {{"server", net::to_string(endpoint_)}});
  cause_.clear();
  state_ = State::ready;
  ready_since_ = loop_.now();
  on_change_();
}

void NodeConnection::on_timer() {
  if (!stream_) return dial();
  if (!requests_.empty()) {
    return fail(concat({"no reply within ", format_duration(deployment_.settings().timeout)}));
  }
  append_command(request([](const Answer&) {}), {"PING"});
  flush();
}

void NodeConnection::on_input() {
  reader_.feed(stream_->input());
  stream_->consume(stream_->input().size());
  const bool understood = reader_.drain([this](Value value) {
    if (requests_.empty()) {
      fail(value.is_error() ? value.error() : "it sent a reply that nothing asked for");
      return false;
    }
    const AnswerHandler handler = std::move(requests_.front().handler);
    requests_.pop_front();
    handler(Answer{value});
    return stream_ != nullptr;
  });
  if (!stream_) return;
  if (!understood) return fail("it does not speak the Redis protocol; does it want rediss://?");
  if (retiring_ && requests_.empty()) return fail({});
  timer_.set(requests_.empty() ? longest_idle : deployment_.settings().timeout);
}

void NodeConnection::on_input_end() {
  on_failure("it closed the connection");
}

void NodeConnection::on_failure(std::string_view cause) {
  if (state_ != State::ready || loop_.now() - ready_since_ < redial_pause) return fail(cause);
  // Healthy servers close connections too, so only a failed dial makes this an outage.
  state_ = State::connecting;
  hang_up(concat({"Redis at ", net::to_string(endpoint_), ": ", cause}));
  dial();
}

void NodeConnection::set_down(std::string_view cause) {
  state_ = State::down;
  const std::string server = net::to_string(endpoint_);
  std::string described = concat({"Redis at ", server, ": ", cause});
  if (described == cause_) return;
  cause_ = std::move(described);
  log::warn("cannot use Redis", {{"server", server}, {"cause", cause}});
}

void NodeConnection::fail(std::string_view cause) {
  if (!retiring_) set_down(cause);
  hang_up(cause_);
  timer_.set(redial_pause);
  on_change_();
}

// Never reuses the stream: a late reply would reach the wrong request.
void NodeConnection::hang_up(std::string_view cause) {
  const std::uint64_t sent = stream_ ? stream_->sent() : 0;
  stream_.reset();
  dial_.reset();
  timer_.clear();
  retiring_ = false;
  unflushed_.clear();
  for (const Request& lost : std::exchange(requests_, {})) {
    lost.handler(Answer{Value{}, cause, lost.first_byte < sent});
  }
}

}  // namespace onceguard::stores::redis
