#include "core/single_flight.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/result.hpp"

namespace onceguard::core {
namespace {

// Smaller values are not shared: a copy costs less memory than the connection that it is sent on.
constexpr std::size_t smallest_shared_value = 16 << 10;

}  // namespace

Snapshot StoredValue::snapshot(std::optional<Duration> time_left) const {
  Snapshot snapshot = snapshot_.has_record() ? snapshot_of(snapshot_.record, time_left) : snapshot_;
  snapshot.result = snapshot_.result;
  return snapshot;
}

std::optional<std::string_view> StoredValue::result(std::string_view id,
                                                    const Keyring* keyring) const {
  if (!snapshot_.record.result_is_encrypted) return snapshot_.result;
  std::call_once(opened_, [&] { result_ = open_result(snapshot_, id, keyring, decrypted_); });
  return result_;
}

void SingleFlight::submit(Command&& command, Callback callback) {
  if (command.kind == Command::Kind::swap) {
    auto on_reply = [this, key = command.key, callback = std::move(callback)](Reply reply) {
      const ValuePtr value = share(key, std::move(reply.value));
      callback(reply, value);
    };
    return store_.submit(std::move(command), std::move(on_reply));
  }
  std::unique_lock lock{mutex_};
  const auto [flight, is_new] = flights_.try_emplace(command.key);
  if (!is_new) return flight->second.next.push_back({std::move(command), std::move(callback)});
  flight->second.callback = std::move(callback);
  Flights::value_type& entry = *flight;
  lock.unlock();
  send(entry, std::move(command));
}

// The reference stays valid, since an entry is removed only when its own command is answered.
void SingleFlight::send(Flights::value_type& flight, Command&& command) {
  store_.submit(std::move(command),
                [this, &flight](Reply&& reply) { land(flight, std::move(reply)); });
}

void SingleFlight::land(Flights::value_type& flight, Reply&& reply) {
  const ValuePtr value = share(flight.first, std::move(reply.value));
  Flight& commands = flight.second;
  std::unique_lock lock{mutex_};
  const Callback callback = std::move(commands.callback);
  if (commands.sharing.empty() && commands.next.empty()) {
    flights_.erase(flights_.find(flight.first));
    lock.unlock();
    return callback(reply, value);
  }
  std::vector<Queued> told = std::exchange(commands.sharing, {});
  std::vector<Queued> left = std::exchange(commands.next, {});
  // A successful write answers only its sender, and the others try again. A failure answers
  // everyone, so that nobody waits for two time-outs.
  if (reply.status == Reply::Status::applied)
    std::ranges::move(std::exchange(told, {}), std::back_inserter(left));
  if (reply.failed()) std::ranges::move(std::exchange(left, {}), std::back_inserter(told));

  std::optional<Command> next;
  if (left.empty()) {
    flights_.erase(flights_.find(flight.first));
  } else {
    // Prefer to send a read, whose reply has the time left and so can answer every waiting command.
    const auto read = std::ranges::find(left, Command::Kind::read,
                                        [](const Queued& queued) { return queued.command.kind; });
    const auto leader = read != left.end() ? read : left.begin();
    next = std::move(leader->command);
    commands.callback = std::move(leader->callback);
    left.erase(leader);
    commands.sharing = std::move(left);
  }
  lock.unlock();

  callback(reply, value);
  // The others' commands were never sent, so for them the failure is not uncertain.
  if (reply.status == Reply::Status::uncertain) reply.status = Reply::Status::unavailable;
  for (const Queued& queued : told) queued.callback(reply, value);
  if (next) send(flight, std::move(*next));
}

SingleFlight::ValuePtr SingleFlight::share(const std::string& key, std::string bytes) {
  if (bytes.empty()) return nullptr;
  if (bytes.size() < smallest_shared_value) return std::make_shared<StoredValue>(std::move(bytes));
  std::unique_lock lock{mutex_};
  ValuePtr value = values_[key].lock();
  lock.unlock();
  if (value && value->bytes() == bytes) return value;
  value = std::make_shared<StoredValue>(std::move(bytes));
  lock.lock();
  values_[key] = value;
  return value;
}

void SingleFlight::tidy() {
  const std::lock_guard lock{mutex_};
  std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
}

}  // namespace onceguard::core
