#include "stores/redis/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace onceguard::stores::redis {
namespace {

using Kind = core::Command::Kind;
using State = Connection::State;
using Status = core::Reply::Status;
using Step = Job::Step;

// A script holds up all of Redis while it runs.
constexpr std::size_t max_swaps = 128;
constexpr std::size_t max_swap_bytes = 1 << 20;

constexpr std::string_view strange_reply = "Redis gave a reply of an unexpected kind";

bool is_one_of(std::string_view code, std::initializer_list<std::string_view> codes) {
  return std::ranges::find(codes, code) != codes.end();
}

bool is_redirection(std::string_view code) {
  return is_one_of(code, {"MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN"});
}

bool forbids_only_writes(std::string_view code) {
  return is_one_of(code, {"OOM", "MISCONF", "NOREPLICAS"});
}

// Errors that come before a command runs. Any other may be a proxy's, or from inside a script.
bool is_refusal(std::string_view code) {
  return is_redirection(code) || forbids_only_writes(code) ||
         is_one_of(code, {"NOSCRIPT", "READONLY", "LOADING", "MASTERDOWN", "BUSY", "NOAUTH",
                          "NOPERM", "WRONGTYPE", "CROSSSLOT"});
}

// WAIT covers only the writes of its own connection, so the value is written over itself there.
// That also proves that the server which counts the replicas still has it.
void turn_into_confirmation(Job& job) {
  job.step = Step::confirm;
  job.command.kind = Kind::swap;
  job.command.expected = job.command.value;
  job.command.or_absent = false;
}

}  // namespace

Pipeline::Pipeline(net::Loop& loop, Deployment& deployment, Topology& topology, Purpose purpose,
                   Task on_change)
    : loop_(loop),
      settings_(deployment.settings()),
      topology_(topology),
      purpose_(purpose),
      on_change_(std::move(on_change)),
      codec_(settings_.prefix),
      connection_(loop, deployment, Connection::Peer::server, [this] { on_connection_change(); }) {}

void Pipeline::submit(JobPtr job) {
  if (connection_.state() == State::down) return job->fail(connection_.cause());
  queued_.push_back(std::move(job));
  schedule_flush();
}

void Pipeline::on_connection_change() {
  if (connection_.state() == State::ready) {
    codec_ = Codec{settings_.prefix};
    schedule_flush();
  } else {
    for (const JobPtr& job : std::exchange(queued_, {})) job->fail(connection_.cause());
  }
  if (on_change_) on_change_();
}

void Pipeline::schedule_flush() {
  if (std::exchange(flush_scheduled_, true)) return;
  loop_.post([weak = std::weak_ptr{self_}] {
    if (const auto self = weak.lock()) (*self)->flush();
  });
}

void Pipeline::flush() {
  flush_scheduled_ = false;
  if (connection_.state() != State::ready || waiting_for_replicas_) return;
  for (JobPtr& job : queued_) {
    if (job->answered()) continue;
    job->mark_sent();
    if (Codec::is_swap(*job)) {
      add_swap(std::move(job));
    } else {
      send(std::move(job));
    }
  }
  queued_.clear();
  send_swaps();
  if (purpose_ == Purpose::confirmations && (!sent_.empty() || !replica_shortfall_.empty())) {
    send_wait();
  }
  connection_.flush();
}

void Pipeline::send(JobPtr job) {
  if (std::exchange(job->asking, false)) {
    append_command(connection_.request([](const Answer&) {}), {"ASKING"});
  }
  if (job->listing && job->listing->run_id != connection_.run_id()) {
    job->listing->run_id = connection_.run_id();
    job->listing->cursor = '0';
  }
  if (Codec::is_swap(*job)) {
    codec_.encode_swaps(connection_.request([this](const Answer& a) { on_swaps_reply(a, 1); }),
                        {&job, 1});
  } else {
    codec_.encode(connection_.request([this](const Answer& a) { on_reply(a); }), *job);
  }
  sent_.push_back(std::move(job));
}

void Pipeline::add_swap(JobPtr job) {
  // In a cluster, the keys of one command must share a slot.
  if (settings_.layout == Layout::cluster) return send(std::move(job));
  // The script reads all its keys first, so it would miss its own write to a key that comes twice.
  const std::size_t hash = std::hash<std::string>{}(job->command.key);
  if (std::ranges::find(swap_hashes_, hash) != swap_hashes_.end()) send_swaps();
  swap_hashes_.push_back(hash);
  swap_bytes_ += job->command.expected.size() + job->command.value.size();
  swaps_.push_back(std::move(job));
  if (swaps_.size() == max_swaps || swap_bytes_ >= max_swap_bytes) send_swaps();
}

void Pipeline::send_swaps() {
  if (swaps_.empty()) return;
  const auto handler = [this, count = swaps_.size()](const Answer& a) { on_swaps_reply(a, count); };
  codec_.encode_swaps(connection_.request(handler), swaps_);
  for (JobPtr& job : swaps_) sent_.push_back(std::move(job));
  swaps_.clear();
  swap_hashes_.clear();
  swap_bytes_ = 0;
}

void Pipeline::send_wait() {
  waiting_for_replicas_ = true;
  // A job may sit out the WAIT before its own, and both must fit in its time-out.
  const Duration patience = settings_.timeout * 2 / 5;
  append_command(connection_.request([this](const Answer& a) { on_wait_reply(a); }),
                 {"WAIT", std::to_string(settings_.replicas), std::to_string(patience.count())});
}

JobPtr Pipeline::take_sent() {
  JobPtr job = std::move(sent_.front());
  sent_.pop_front();
  return job;
}

void Pipeline::on_reply(const Answer& answer) {
  JobPtr job = take_sent();
  std::optional<core::Reply> reply = codec_.decode(*job, answer.value);
  if (!reply) return on_failure(std::move(job), answer);
  on_result(std::move(job), std::move(*reply));
}

void Pipeline::on_swaps_reply(const Answer& answer, std::size_t count) {
  const Value missed = answer.value;
  std::size_t next = 0;
  for (std::size_t position = 1; position <= count; ++position) {
    JobPtr job = take_sent();
    if (!missed.is_array()) {
      on_failure(std::move(job), answer);
    } else if (!std::cmp_equal(missed[next].integer(), position)) {
      on_result(std::move(job), {.status = Status::applied});
    } else {
      const Value held = missed[next + 1];
      if (held.is_error()) {
        job->mark_not_run();
        on_error(std::move(job), held);
      } else {
        on_result(std::move(job), Codec::decode_found(held, missed[next + 2]));
      }
      next += 3;
    }
  }
}

void Pipeline::on_wait_reply(const Answer& answer) {
  waiting_for_replicas_ = false;
  replica_shortfall_.clear();
  std::string_view failure = answer.loss.empty() ? answer.value.error() : answer.loss;
  if (failure.empty() && answer.value.integer() < settings_.replicas) {
    replica_shortfall_ = concat({"only ", std::to_string(answer.value.integer()), " of ",
                                 std::to_string(settings_.replicas), " Redis replicas answer"});
    failure = replica_shortfall_;
  }
  for (const JobPtr& job : std::exchange(unconfirmed_, {})) {
    if (failure.empty()) {
      job->answer({.status = Status::applied});
    } else {
      job->fail(failure);
    }
  }
  if (!queued_.empty() || !replica_shortfall_.empty()) schedule_flush();
}

void Pipeline::on_failure(JobPtr job, const Answer& answer) {
  if (answer.value.is_error()) return on_error(std::move(job), answer.value);
  if (!answer.sent) job->mark_not_run();
  job->fail(answer.loss.empty() ? strange_reply : answer.loss);
}

void Pipeline::on_error(JobPtr job, Value error) {
  const std::string_view code = error.error_code();
  const bool inserting = job->command.kind == Kind::insert && job->step == Step::run;
  const bool too_old = inserting && error.error() == "ERR syntax error";
  if (too_old || is_refusal(code)) job->mark_not_run();
  job->refusal = concat({"Redis at ", net::to_string(connection_.endpoint()), ": ", error.error()});

  if (is_redirection(code)) {
    return topology_.redirect(std::move(job), error.error(), connection_.endpoint());
  }
  if (too_old) {
    codec_.insert_by_script();
  } else if (code == "NOSCRIPT") {
    codec_.forget_scripts();
  } else if (inserting && forbids_only_writes(code)) {
    job->step = Step::look;
  } else {
    // Dialling again finds the new primary behind a name that has moved.
    if (code == "READONLY") connection_.retire("the server is a replica");
    return job->fail(job->refusal);
  }
  topology_.route(std::move(job));
}

void Pipeline::on_result(JobPtr job, core::Reply&& reply) {
  const bool applied = reply.status == Status::applied;
  if (job->step == Step::confirm) {
    if (!applied) return job->fail("the claim was gone before the Redis replicas confirmed it");
    return unconfirmed_.push_back(std::move(job));
  }
  if (applied && job->step == Step::look) return job->fail(job->refusal);
  if (applied && job->command.starts_work && settings_.replicas > 0) {
    turn_into_confirmation(*job);
    return topology_.route(std::move(job));
  }
  job->answer(std::move(reply));
}

}  // namespace onceguard::stores::redis
