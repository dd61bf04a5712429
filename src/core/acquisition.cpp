#include "core/acquisition.hpp"

#include <algorithm>
#include <utility>

#include "core/renewal.hpp"
#include "core/settlement.hpp"

namespace onceguard::core {
namespace {

// With a tick's delay on top, work that ends in another process is seen within 100 ms.
constexpr Duration poll_interval{40};

// A key that changes under this many steps in a row is busy with others' attempts.
constexpr int most_steps = 16;

}  // namespace

Acquisition::Acquisition(Claims& claims, ClaimRequest request, Claims::DecisionCallback callback)
    : claims_(claims),
      request_(std::move(request)),
      callback_(std::move(callback)),
      record_{.owner = random_digest(),
              .fingerprint = request_.fingerprint,
              .lease = request_.lease,
              .window = request_.window,
              .hold_for = request_.hold_for} {}

void Acquisition::start() {
  record_.attempt = 1;
  taken_from_.reset();
  write_over({});
}

void Acquisition::write_over(std::string expected) {
  writing_ = true;
  sent_at_ = claims_.scheduler_.now();
  send({.kind = expected.empty() ? Command::Kind::insert : Command::Kind::swap,
        .expected = std::move(expected),
        .value = encode(record_),
        .ttl = record_.ttl(),
        .starts_work = true});
}

void Acquisition::read() {
  writing_ = false;
  send({.kind = Command::Kind::read});
}

void Acquisition::send(Command command) {
  command.key = request_.id;
  command.may_fall_back = request_.may_fall_back;
  claims_.store_.submit(std::move(command), [self = shared_from_this()](Reply reply) {
    self->on_reply(std::move(reply));
  });
}

void Acquisition::on_reply(Reply reply) {
  local_ = reply.local;
  switch (reply.status) {
    case Reply::Status::applied:
      return on_written();
    case Reply::Status::found:
      return on_found(std::move(reply));
    case Reply::Status::uncertain:
      may_be_stored_ = may_be_stored_ || writing_;
      [[fallthrough]];
    case Reply::Status::unavailable:
      return on_failure(std::move(reply.error));
  }
}

void Acquisition::on_written() {
  // After a pause, the lease may be over before the work begins. Ask again rather than race a
  // successor.
  if (!may_be_stored_ && claims_.scheduler_.now() >= sent_at_ + record_.lease) {
    may_be_stored_ = true;
    std::string written = encode(record_);
    ++record_.renewals;
    return write_over(std::move(written));
  }
  ClaimPtr claim = make_claim();
  if (request_.keep_lease) {
    claims_.lease_keeper_.add(claim, sent_at_ + renewal_interval(record_.lease));
  }
  decide({.verdict = Verdict::granted, .claim = std::move(claim)});
}

void Acquisition::on_found(Reply reply) {
  may_be_stored_ = false;
  if (++steps_ > most_steps) return decide({.verdict = Verdict::in_flight});
  if (reply.value.empty()) return start();

  const auto decoded = decode(reply.value);
  if (!decoded) return decide({.verdict = Verdict::unreadable});
  const Record& found = decoded->record;
  if (found.state == State::fence) {
    record_.fenced = true;
    record_.attempt = 1;
    taken_from_.reset();
    return write_over(std::move(reply.value));
  }
  if (found.fingerprint && request_.fingerprint && found.fingerprint != request_.fingerprint) {
    return decide({.verdict = Verdict::key_reused});
  }
  if (!reply.time_left && (found.state != State::done || request_.wants_time_left)) return read();

  const Duration time_left = reply.time_left.value_or(Duration{});
  const State state = found.state_with(time_left);
  if (state == State::running) return on_running(time_left - found.hold_for);
  if (state == State::done) {
    Decision done{.verdict = Verdict::done, .time_left = time_left};
    if (decoded->result) {
      reply.value.erase(0, reply.value.size() - decoded->result->size());
      done.result = std::move(reply.value);
    }
    return decide(std::move(done));
  }
  if (request_.on_unknown == OnUnknown::hold) {
    return decide({.verdict = Verdict::unknown, .time_left = time_left});
  }
  taken_from_ = found;
  record_.attempt = found.attempt + 1;
  record_.fenced = found.fenced;
  write_over(std::move(reply.value));
}

void Acquisition::on_running(Duration lease_left) {
  const TimePoint now = claims_.scheduler_.now();
  if (!wait_until_ && request_.wait > Duration::zero() && claims_.waiting_room_.enter()) {
    wait_until_ = now + request_.wait;
  }
  if (!wait_until_ || now >= *wait_until_) {
    return decide({.verdict = Verdict::in_flight, .time_left = lease_left});
  }
  steps_ = 0;
  claims_.waiting_room_.sleep(
      request_.id, std::min(now + poll_interval, *wait_until_),
      [self = shared_from_this()] { self->claims_.scheduler_.post([self] { self->read(); }); });
}

void Acquisition::on_failure(std::string error) {
  if (may_be_stored_) Settlement::release_lost(claims_, make_claim());
  decide({.verdict = Verdict::store_unavailable, .error = std::move(error)});
}

ClaimPtr Acquisition::make_claim() {
  auto claim = std::make_shared<Claim>(std::move(request_.id), record_);
  claim->taken_from_ = taken_from_;
  claim->local_ = local_;
  claim->on_lease_lost_ = std::move(request_.on_lease_lost);
  claim->renewals_.store(record_.renewals, std::memory_order_relaxed);
  claim->safe_until_.store(sent_at_ + record_.lease, std::memory_order_relaxed);
  return claim;
}

void Acquisition::decide(Decision decision) {
  if (wait_until_) claims_.waiting_room_.leave();
  decision.local = local_;
  // Moved out, so that what it captured is not destroyed on a waker's thread.
  std::exchange(callback_, nullptr)(std::move(decision));
}

}  // namespace onceguard::core
