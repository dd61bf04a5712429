#include "cli/run.hpp"

#include <algorithm>
#include <functional>
#include <system_error>

#include <onceguard/guard.hpp>
#include <onceguard/job.hpp>

#include "api/groups.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/child.hpp"
#include "cli/exit_status.hpp"
#include "cli/signals.hpp"
#include "cli/terminal.hpp"

namespace onceguard::cli {
namespace {

// How soon a lost lease is noticed.
constexpr Duration look_interval{50};

GuardOptions guard_options(const RunOptions& options, const std::optional<jobs::TimeSlot>& slot) {
  const bool retries = iequals(options.on_unknown, "retry");
  if (!retries && !iequals(options.on_unknown, "hold")) {
    throw Exit(exit_usage, "--on-unknown: must be hold or retry");
  }
  const Duration window = duration_flag("--window", options.window);
  return {.window = slot ? std::max(window, slot->keep_for()) : window,
          .lease = duration_flag("--lease", options.lease),
          .on_unknown = retries ? OnUnknown::retry : OnUnknown::hold,
          .former_groups = options.former_groups};
}

Store open_chosen(const StoreChoice& choice) {
  try {
    return open_store(choice.url, {.namespace_name = choice.rules->namespace_name,
                                   .former_namespace = choice.rules->former_namespace});
  } catch (const OpenError& error) {
    throw Exit(exit_try_later, concat({"not run: ", error.what()}));
  }
}

Guard guard_on(const Store& store, std::string_view group, const GuardOptions& terms) {
  try {
    return {store, group, terms};
  } catch (const OpenError& error) {
    throw Exit(exit_usage, concat({"not run: ", error.what()}));
  }
}

// A signal that is already ignored, as under nohup, stays ignored.
std::vector<int> watched_signals() {
  std::vector<int> numbers{SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
  std::erase_if(numbers, [](int number) {
    struct sigaction action {};
    return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
  });
  return numbers;
}

int decline(const Claim& claim, bool quiet) {
  const std::string& id = claim.id();
  switch (claim.status()) {
    case Status::replayed:
    case Status::result_not_kept:
      if (!quiet) note({"not run: ", id, " is already done"});
      return exit_ok;
    case Status::in_flight:
      if (!quiet) note({"not run: ", id, " is running elsewhere"});
      break;
    case Status::outcome_unknown:
      note({"not run: an earlier run of ", id, " may have happened, so the key is held for ",
            roughly(claim.retry_after()), "; resolve it with `onceguard keys resolve`"});
      break;
    case Status::store_unavailable:
      note({"not run: the store is unavailable: ", claim.error()});
      break;
    default:
      note({"not run: ", id, ": ", name_of(claim.status())});
  }
  return exit_try_later;
}

int decline_overlap(const Claim& lock, bool quiet) {
  if (lock.status() == Status::store_unavailable) return decline(lock, quiet);
  if (!quiet) note({"not run: another slot is still running, and holds ", lock.id()});
  return exit_try_later;
}

// Returns whether the command got a signal.
bool pass_on(const Signals::Received& signal, const Child& child) {
  if (signal.number == 0 || signal.number == SIGCHLD) return false;
  // The terminal has already sent this signal to the command.
  if (signal.from_terminal) return true;
  if (signal.number == SIGUSR1 || signal.number == SIGUSR2) {
    child.signal(signal.number);
  } else {
    child.signal_all(signal.number);
  }
  return true;
}

// Returns whether a signal was passed on. The command has not ended if the lease was lost first.
bool await_end(Child& child, const std::function<bool()>& lease_lost, const Signals& signals) {
  bool was_signalled = false;
  while (!child.end() && !lease_lost())
    was_signalled |= pass_on(signals.next(look_interval), child);
  // A signal to the whole group may have ended the command before this process saw it.
  for (Signals::Received late; (late = signals.next({})).number != 0;)
    was_signalled |= pass_on(late, child);
  return was_signalled;
}

void stop(Child& child, const Signals& signals, Duration kill_after) {
  const TimePoint kill_at = Clock::now() + kill_after;
  // SIGKILL is repeated for what was forked meanwhile, but some processes cannot be killed.
  const TimePoint give_up_at = kill_at + std::chrono::seconds{2};
  // Signal 0 sends nothing, and only checks whether any process is left.
  for (int number = SIGTERM; child.signal_all(number) && Clock::now() < give_up_at;) {
    pass_on(signals.next(look_interval), child);
    child.end();
    number = Clock::now() < kill_at ? 0 : SIGKILL;
  }
}

// Why the failed command may still have had an effect. Empty if it counts as having had none.
std::string doubt_about(const Child::End& end, bool was_signalled) {
  constexpr int last_standard_signal = 31;
  const int signal = end.status - 128;
  if (end.killed) return concat({"was killed by signal ", std::to_string(signal)});
  // Shells and the JVM report a killed process with the status 128 plus the signal's number.
  if (signal >= 1 && signal <= last_standard_signal) {
    return concat({"exited with ", std::to_string(end.status), ", which stands for signal ",
                   std::to_string(signal)});
  }
  return was_signalled && end.status != exit_ok ? "failed after a signal" : "";
}

void record(const Child::End& end, bool was_signalled, Claim& claim) {
  Recorded recorded = Recorded::nothing;
  if (const std::string doubt = doubt_about(end, was_signalled); !doubt.empty()) {
    note({"the command ", doubt, ", so the outcome of ", claim.id(), " is unknown"});
    recorded = claim.hold();
  } else {
    recorded = end.status == exit_ok ? claim.complete() : claim.release();
  }
  if (recorded == Recorded::not_owner) {
    note({claim.id(), " was released or taken over meanwhile; the command may run twice"});
  }
}

}  // namespace

int run(const RunOptions& options) {
  api::check_size("key", options.key);
  api::check_size("group", options.group);
  for (const std::string& group : options.former_groups) api::check_size("former-group", group);
  const std::optional<jobs::TimeSlot> slot = current_slot(options.slot);
  if ((options.no_overlap || options.allow_overlap) && !slot)
    throw Exit(exit_usage, "--no-overlap, --allow-overlap: needs --cron or --every");
  const GuardOptions terms = guard_options(options, slot);
  const Duration kill_after = duration_flag("--kill-after", options.kill_after, Duration::zero());
  const StoreChoice choice = choose_store(options.store);

  // Advice on the store would otherwise be mailed by cron at every run.
  if (options.quiet) log::set_level(log::Level::error);

  Child child{options.command};
  const Store store = open_chosen(choice);
  const Guard guard = guard_on(store, options.group, terms);
  const Signals signals{watched_signals()};
  Claim claim = guard.claim(slot ? slot->key(options.key) : options.key);
  if (!claim) return decline(claim, options.quiet);
  std::optional<detail::JobLock> lock;
  if (slot && !options.allow_overlap) {
    lock.emplace(detail::JobLock::guard_for(store, options.group, terms), options.key);
    if (!lock->claim()) {
      claim.not_started();
      return decline_overlap(lock->claim(), options.quiet);
    }
  }
  if (const int early = signals.next(Duration::zero()).number; early != 0) {
    claim.not_started();
    throw Exit(128 + early, "not run: interrupted by a signal");
  }

  try {
    child.start({concat({"ONCEGUARD_KEY=", claim.id()}),
                 concat({"ONCEGUARD_ATTEMPT=", std::to_string(claim.number())})});
  } catch (const std::system_error&) {
    claim.not_started();
    throw;
  }
  const auto lease_lost = [&] {
    return claim.lease_lost() || (lock && lock->claim().lease_lost());
  };
  const bool was_signalled = await_end(child, lease_lost, signals);
  if (const auto end = child.end()) {
    record(*end, was_signalled, claim);
    return end->status;
  }
  stop(child, signals, kill_after);
  note({"stopped the command, since the lease of ", claim.id(), " was lost"});
  detail::Phases::end_as_stopped(claim);
  return exit_try_later;
}

}  // namespace onceguard::cli
