#include "verify/probes.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include "base/text.hpp"
#include "verify/answers.hpp"

namespace onceguard::verify {
namespace {

constexpr std::size_t burst_size = 20;
constexpr int retries_after_hang_up = 5;
constexpr std::string_view hint_to_count = "; --count can tell";
constexpr std::string_view hint_to_name_key =
    "; name its key with --key, or write {{unique}} for a value that must be new";

// Such as "201 executed, 19 × 409 in_flight".
std::string summary_of(const std::vector<Reply>& replies) {
  std::vector<std::pair<std::string, int>> kinds;
  for (const Reply& reply : replies) {
    const std::string text = describe(reply);
    const auto known = std::ranges::find(kinds, text, &std::pair<std::string, int>::first);
    known == kinds.end() ? void(kinds.emplace_back(text, 1)) : void(++known->second);
  }
  std::string summary;
  for (const auto& [text, times] : kinds) {
    append(summary, {summary.empty() ? "" : ", ",
                     times > 1 ? concat({std::to_string(times), " × "}) : "", text});
  }
  return summary;
}

Finding finding(Verdict verdict, std::initializer_list<std::string_view> reason) {
  return {{}, verdict, concat(reason)};
}

// All that is sent under one key.
class Trial {
 public:
  Trial(const Pattern& pattern, const Setup& setup, Sender& sender)
      : setup_(setup), sender_(sender), fresh_(pattern.fresh()), count_before_(count()) {}

  const Request& request() const { return fresh_.request; }
  const std::vector<std::string>& new_values() const { return fresh_.new_values; }
  const std::vector<Reply>& replies() const { return replies_; }

  const Reply& send(const Request& sent) { return replies_.emplace_back(sender_.send(sent)); }
  void send_at_once() { replies_ = sender_.send_at_once(request(), burst_size); }
  void hang_up(HangUp how) {
    Reply reply = sender_.send(request(), how);
    lacks_first_ = reply.answer.status == 0;
    if (!lacks_first_) replies_.push_back(std::move(reply));
  }
  // A request was sent whose answer nobody waited for.
  bool lacks_first() const { return lacks_first_; }

  // Since the trial began.
  std::int64_t runs() const {
    std::this_thread::sleep_for(setup_.settle);
    return count() - count_before_;
  }

 private:
  std::int64_t count() const { return setup_.count ? setup_.count(fresh_.new_values.front()) : 0; }

  const Setup& setup_;
  Sender& sender_;
  const Fresh fresh_;
  const std::int64_t count_before_;
  std::vector<Reply> replies_;
  bool lacks_first_ = false;
};

class Prober {
 public:
  Prober(Pattern pattern, const Setup& setup, Sender& sender)
      : pattern_(std::move(pattern)), setup_(setup), sender_(sender) {}

  // Two requests under two keys show that the saved one works, and how its runs differ.
  Finding calibrate() {
    for (int number = 0; number < 2; ++number) {
      Trial trial = new_trial();
      const Reply& reply = trial.send(trial.request());
      if (const std::string_view cookie = guest_cookie_in(reply); !cookie.empty() && !is_guest_) {
        is_guest_ = true;
        pattern_.add_cookie(cookie);
        return calibrate();
      }
      if (meaning_of(reply) != Meaning::success)
        return finding(Verdict::error, {"a request that is no duplicate got ", describe(reply),
                                        hint_for(reply, number)});
      if (const std::int64_t runs = setup_.count ? trial.runs() : 1; runs != 1) {
        return finding(Verdict::error, {"the count went up by ", std::to_string(runs),
                                        " for one request, and must go up by 1",
                                        runs != 0     ? ""
                                        : number == 0 ? "; if the work is queued, raise --settle"
                                                      : hint_to_name_key});
      }
      marks_.learn(reply, trial.new_values());
      work_takes_ = reply.took;
    }
    return {};
  }

  Finding retry() {
    Trial trial = new_trial();
    trial.send(trial.request());
    trial.send(trial.request());
    return judge_pair(trial);
  }

  Finding burst() {
    Trial trial = new_trial();
    trial.send_at_once();
    return judge(trial);
  }

  Finding hang_up() {
    Finding found = hang_up_during_the_work();
    if (found.verdict != Verdict::unproved || setup_.count) return found;
    Trial trial = new_trial();
    trial.hang_up({work_takes_ / 3, /*listens_on=*/true});
    Finding second = judge_retries(trial);
    return second.verdict == Verdict::failed ? second : found;
  }

  Finding other_content() {
    if (!pattern_.has_key()) return finding(Verdict::skipped, {"the request has no key"});
    if (!pattern_.changeable())
      return finding(Verdict::skipped, {"the request has no field that is safe to change"});
    Trial trial = new_trial();
    trial.send(trial.request());
    const Meaning second = meaning_of(trial.send(pattern_.with_other_content(trial.request())));
    Finding found = judge_pair(trial);
    if (found.verdict != Verdict::passed) return found;
    if (second == Meaning::success || second == Meaning::marked_replay) {
      found.reason += "; the client is not told that its change was dropped";
      return found;
    }
    const Reply control = sender_.send(pattern_.with_other_content(pattern_.fresh().request));
    if (meaning_of(control) == Meaning::success) return found;
    return finding(Verdict::unproved, {"the changed content is refused under a new key too, with ",
                                       describe(control)});
  }

  Finding second_caller() {
    if (setup_.second_caller.empty()) return finding(Verdict::skipped, {"needs --second-caller"});
    Trial trial = new_trial();
    if (std::ranges::all_of(setup_.second_caller, std::bind_front(&Request::has, trial.request())))
      return finding(Verdict::unproved, {"--second-caller is the saved request's own credential"});
    const Reply first = trial.send(trial.request());
    const Reply& second = trial.send(from_second_caller(trial.request()));
    const std::string seen = summary_of(trial.replies());
    const Meaning meaning = meaning_of(second);
    if (meaning_of(first) != Meaning::success || is_doubtful(meaning))
      return finding(Verdict::unproved, {"one of the two was not served: ", seen});
    if (meaning == Meaning::refusal) {
      const Reply control = sender_.send(from_second_caller(pattern_.fresh().request));
      if (meaning_of(control) == Meaning::success)
        return finding(Verdict::passed, {"it was refused: ", seen});
      return finding(Verdict::unproved,
                     {"it is refused under a new key too, with ", describe(control)});
    }
    const Likeness likeness = marks_.compare(first, second);
    if (meaning == Meaning::marked_replay || likeness == Likeness::same_run)
      return finding(Verdict::failed, {"it got the first caller's answer: ", seen});
    const std::int64_t runs = setup_.count ? trial.runs() : 0;
    if (likeness == Likeness::other_run || runs == 2)
      return finding(Verdict::passed, {"it got an answer of its own: ", seen});
    if (runs == 1) return finding(Verdict::failed, {"it got a success, but no work ran: ", seen});
    return finding(Verdict::unproved, {"the answers do not show whose they are", hint_to_count});
  }

 private:
  Trial new_trial() const { return {pattern_, setup_, sender_}; }

  Request from_second_caller(Request request) const {
    for (const Header& header : setup_.second_caller) request.set(header);
    return request;
  }

  static std::string_view hint_for(const Reply& reply, int number) {
    const int status = reply.answer.status;
    if (status == 401 || status == 403) return "; give a live credential with --header";
    if (status / 100 == 3) return "; no redirect is followed";
    const bool may_be_taken =
        meaning_of(reply) != Meaning::turned_away && (number > 0 || status == 409);
    return may_be_taken ? hint_to_name_key : "";
  }

  // Only the retries can show whether the work had begun, so it may take several moments.
  Finding hang_up_during_the_work() {
    Finding found = finding(Verdict::unproved, {"each answer came before the hang-up"});
    for (const int thirds : {1, 2, 0}) {
      Trial trial = new_trial();
      trial.hang_up({work_takes_ * thirds / 3});
      if (!trial.lacks_first()) continue;
      Finding next = judge_retries(trial);
      const Reply& retry = trial.replies().front();
      if (next.verdict == Verdict::failed || meaning_of(retry) != Meaning::success) return next;
      if (says_executed(retry))
        next = finding(Verdict::unproved, {"the work had not begun at the hang-up"});
      if (found.verdict != Verdict::passed) found = std::move(next);
    }
    return found;
  }

  Finding judge_retries(Trial& trial) const {
    // A guard may free the key when the client goes, or only when its answer cannot be written.
    const TimePoint work_is_over = Clock::now() + work_takes_ * 3 / 2 + Duration{500};
    for (int left = retries_after_hang_up; left > 0; --left) {
      std::this_thread::sleep_for((work_is_over - Clock::now()) / (left * left));
      trial.send(trial.request());
    }
    return judge(trial);
  }

  // The second request is a duplicate only if the first did the work.
  Finding judge_pair(const Trial& trial) const {
    Finding found = judge(trial);
    if (found.verdict != Verdict::passed || meaning_of(trial.replies().front()) == Meaning::success)
      return found;
    return finding(Verdict::unproved, {"the first request failed: ", summary_of(trial.replies())});
  }

  Finding judge(const Trial& trial) const {
    const std::string seen = summary_of(trial.replies());
    if (!setup_.count) return judge_answers(trial.replies(), trial.lacks_first(), seen);
    const std::int64_t runs = trial.runs();
    if (runs > 1)
      return finding(Verdict::failed, {"the work ran ", std::to_string(runs), " times: ", seen});
    if (runs < 1) return finding(Verdict::unproved, {"the work never ran: ", seen});
    int served = trial.lacks_first() ? 1 : 0;
    for (const Reply& reply : trial.replies()) {
      if (reply.answer.status == 0)
        return finding(Verdict::unproved, {"a request may still be running: ", seen});
      served += meaning_of(reply) != Meaning::turned_away ? 1 : 0;
    }
    if (served < 2)
      return finding(Verdict::unproved, {"no duplicate is known to have met the guard: ", seen});
    return finding(Verdict::passed, {"the work ran once: ", seen});
  }

  Finding judge_answers(const std::vector<Reply>& replies, bool lacks_first,
                        std::string_view seen) const {
    std::vector<const Reply*> successes;
    bool has_doubt = false;
    bool are_alike = true;
    for (const Reply& reply : replies) {
      has_doubt |= is_doubtful(meaning_of(reply));
      if (meaning_of(reply) != Meaning::success) continue;
      for (const Reply* earlier : successes) {
        const Likeness likeness = marks_.compare(*earlier, reply);
        if (likeness == Likeness::other_run)
          return finding(Verdict::failed, {"the answers are those of different runs: ", seen});
        are_alike &= likeness == Likeness::same_run;
      }
      successes.push_back(&reply);
    }
    const auto unproved = [&](std::string_view cause) {
      return finding(Verdict::unproved, {cause, ": ", seen, hint_to_count});
    };
    if (has_doubt) return unproved("some answers do not say whether the work ran");
    if (lacks_first && !successes.empty())
      return unproved("a retry succeeded, and does not say that it is a replay");
    if (!lacks_first && successes.empty()) return unproved("no request succeeded");
    if (!are_alike) return unproved("the answers have nothing that tells one run from another");
    return finding(Verdict::passed, {"the answers show one run: ", seen});
  }

  Pattern pattern_;
  bool is_guest_ = false;
  const Setup& setup_;
  Sender& sender_;
  RunMarks marks_;
  Clock::duration work_takes_{};
};

struct Probe {
  std::string_view name;
  Finding (Prober::*run)();
};

constexpr std::array probes{
    Probe{"a plain retry", &Prober::retry},
    Probe{"twenty at once", &Prober::burst},
    Probe{"a retry after a hang-up", &Prober::hang_up},
    Probe{"other content under one key", &Prober::other_content},
    Probe{"a second caller", &Prober::second_caller},
};

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 5> names{"passed", "FAILED", "unproved", "skipped",
                                                  "ERROR"};
  return names.at(static_cast<std::size_t>(verdict));
}

std::vector<std::string> plan_for(const Pattern& pattern, const Setup& setup) {
  std::vector<std::string> lines{"2 requests that are no duplicates, to learn the answers",
                                 "2 for a plain retry", "20 at once",
                                 "up to 24 for a retry after a hang-up"};
  if (const auto& field = pattern.changeable(); field && pattern.has_key())
    lines.push_back(
        concat({"2 or 3 for other content under one key, changing ", to_string(*field)}));
  if (!setup.second_caller.empty()) lines.emplace_back("2 or 3 for a second caller");
  return lines;
}

void probe(const Pattern& pattern, const Setup& setup, Sender& sender,
           const std::function<void(Finding)>& report) {
  Prober prober{pattern, setup, sender};
  if (Finding found = prober.calibrate(); found.verdict == Verdict::error)
    return report({"a first request", found.verdict, std::move(found.reason)});
  for (const Probe& one : probes) {
    Finding found = (prober.*one.run)();
    report({one.name, found.verdict, std::move(found.reason)});
  }
}

}  // namespace onceguard::verify
