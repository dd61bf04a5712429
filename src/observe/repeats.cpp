#include "observe/repeats.hpp"

#include <algorithm>
#include <cstdlib>

#include "policy/route_settings.hpp"

namespace onceguard::observe {
namespace {

// A person who clicks again and again gives up before this many.
constexpr std::uint32_t long_run = 5;
// Exact copies that come faster are retries.
constexpr Duration shortest_polling_gap{400};

// In rising order of difference.
enum class Change : std::uint8_t { none, of_sending, unclear, of_content };

// Two requests with the same content, but perhaps for their marks.
class Pair {
 public:
  Pair(const Trace& known, const Reading& reading, const Result& result)
      : known_(known),
        reading_(reading),
        first_(known.result.started <= result.started ? known.result : result),
        second_(&first_ == &result ? known.result : result) {}

  Duration gap() const { return std::chrono::ceil<Duration>(second_.started - first_.started); }
  Clock::duration pause() const { return second_.started - first_.ended; }

  Change change() const {
    Change most = Change::none;
    for (const Mark& mark : reading_.marks) most = std::max(most, change_in(mark));
    return most;
  }

  void count_fields(Counts& counts, bool is_repeat) const {
    for (std::size_t at = 0; at < reading_.marks.size(); ++at) {
      const Mark& mark = reading_.marks[at];
      const std::string& source = reading_.mark_sources[at];
      const Change change = change_in(mark);
      if (change >= Change::unclear) counts.fields.add(source, {.unclear = 1});
      if (!is_repeat || !mark.is_of_sending()) continue;
      if (change == Change::of_sending) counts.fields.add(source, {.changed = 1});
      const bool had_time_to_change = !mark.has_whole_seconds || gap() > std::chrono::seconds{2};
      if (change == Change::none && had_time_to_change && reading_.key_source.empty())
        counts.fields.add(source, {.stayed = 1});
    }
  }

  void count_repeat(Counts& counts) const {
    ++counts.repeats;
    counts.gaps.add(gap());
    count_fields(counts, /*is_repeat=*/true);
    if (second_.was_stopped) {
      ++counts.stopped;
    } else if (first_.status >= 400) {
      ++counts.after_failure;
    } else if (second_.status / 100 == 4) {
      ++counts.refused;
    } else if (second_.status != 0 && second_.answer == first_.answer) {
      ++counts.answered_alike;
    }
  }

 private:
  Change change_in(const Mark& mark) const {
    const Change own = own_change_in(mark);
    if (mark.role != FieldRole::signature || own != Change::of_sending) return own;
    // A request's signature changes with its time or nonce. One that changes alone is content, as
    // that of a ledger's transaction is.
    const bool has_cause = std::ranges::any_of(reading_.marks, [this](const Mark& other) {
      return other.role != FieldRole::signature && own_change_in(other) != Change::none;
    });
    return has_cause ? own : Change::unclear;
  }

  Change own_change_in(const Mark& mark) const {
    const auto* known = std::ranges::find(known_.marks, mark.name, &Mark::name);
    if (known == known_.marks.end() || known->role != mark.role) return Change::of_content;
    if (known->value == mark.value) return Change::none;
    if (!mark.is_time()) return mark.is_of_sending() ? Change::of_sending : Change::unclear;
    // A time of sending moves on as the clock does. Another slot or date leaps ahead of it.
    const Duration lead =
        Duration{std::abs(std::int64_t{static_cast<std::int32_t>(mark.value - known->value)})} -
        gap();
    if (lead > std::chrono::seconds{30}) return Change::of_content;
    return mark.is_of_sending() && lead <= std::chrono::seconds{3} ? Change::of_sending
                                                                   : Change::unclear;
  }

  const Trace& known_;
  const Reading& reading_;
  const Result& first_;
  const Result& second_;
};

}  // namespace

bool Repeats::compare(const Reading& reading, const Result& result, Counts& counts) {
  Trace trace{combine(reading.content, reading.caller), reading.content, result};
  std::ranges::copy(reading.marks, trace.marks.begin());
  const bool is_repeat = reading.key_source.empty() ? compare_by_content(reading, trace, counts)
                                                    : compare_by_key(reading, trace, counts);
  if (std::ranges::all_of(reading.marks, &Mark::is_of_sending)) return is_repeat;

  // The latest request that differs at most in its marks.
  if (const Trace* known = is_repeat ? nullptr : by_content_.find(trace.id)) {
    const Pair pair{*known, reading, result};
    if (pair.pause() <= longest_pause && pair.change() == Change::unclear) {
      ++counts.unclear;
      pair.count_fields(counts, /*is_repeat=*/false);
    }
  }
  by_content_.put(trace);
  return is_repeat;
}

bool Repeats::compare_by_key(const Reading& reading, Trace trace, Counts& counts) {
  trace.id = reading.key;
  const Trace* known = by_key_.find(trace.id);
  if (known != nullptr && known->content != trace.content && !reading.is_event) {
    ++counts.key_reused;
    return false;
  }
  if (known != nullptr) {
    ++counts.same_key;
    Pair{*known, reading, trace.result}.count_repeat(counts);
  }
  by_key_.put(trace);
  return known != nullptr;
}

bool Repeats::compare_by_content(const Reading& reading, Trace trace, Counts& counts) {
  static const Duration default_window =
      policy::declared::window().default_in(policy::Mode::debounce).value_or(longest_pause);
  for (const Mark& mark : reading.marks) {
    if (!mark.is_of_sending()) trace.id += combine(mark.name, mark.value);
  }
  if (const Trace* known = by_content_.find(trace.id)) {
    const Pair pair{*known, reading, trace.result};
    const Change change = pair.pause() <= longest_pause ? pair.change() : Change::of_content;
    if (change == Change::unclear) ++counts.unclear;
    if (change >= Change::unclear) {
      if (pair.pause() <= longest_pause) pair.count_fields(counts, /*is_repeat=*/false);
    } else {
      pair.count_repeat(counts);
      trace.run = known->run + 1;
      const bool is_burst = change == Change::none && pair.gap() < shortest_polling_gap;
      counts.in_long_runs += trace.run >= long_run && !is_burst ? 1 : 0;
      counts.late += pair.pause() > default_window ? 1 : 0;
    }
  }
  by_content_.put(trace);
  return trace.run > 0;
}

}  // namespace onceguard::observe
