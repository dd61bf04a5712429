#include "verify/answers.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/json.hpp"
#include "observe/names.hpp"
#include "verify/leaves.hpp"

namespace onceguard::verify {
namespace {

// The names of parts that are no JSON pointers.
constexpr std::string_view location_part = "Location";
constexpr std::string_view text_part = "text";
// It may differ for many reasons, such as a new CSRF token.
constexpr std::string_view page_part = "page";

std::string_view header_of(const Reply& reply, std::string_view name) {
  for (const auto& [own, value] : reply.answer.headers) {
    if (iequals(own, name)) return value;
  }
  return {};
}

// Some services send every answer as 200, with the real status in its body.
int status_within(const http::Answer& answer) {
  constexpr std::size_t deepest = 64;
  const auto at = [&](std::string_view source) {
    return formats::find_in_json(answer.body, formats::parse_source(source), deepest).text;
  };
  if (answer.status != 200) return answer.status;
  const int code = parse_integer<int>(at("json:/code")).value_or(0);
  if (code >= 400 && code < 600) return code;
  return at("json:/success") == "false" ? 500 : 200;
}

// It is new in each answer, or follows from the request, whether or not the work ran.
bool is_about_the_answer(const Leaf& leaf) {
  constexpr std::array<std::string_view, 14> marks{
      "request", "trace", "span", "correlation", "took",   "elapsed",  "duration",
      "latency", "nonce", "sign", "hash",        "digest", "checksum", "etag"};
  const std::string name = leaf.steps.empty() ? "" : leaf.steps.back();
  const std::string lower = to_lower(name);
  return (observe::instant_in(leaf.text) && !observe::names_an_id(name)) ||
         std::ranges::any_of(marks, [&](std::string_view mark) { return lower.starts_with(mark); });
}

// A clock may tick between two answers and stand still between two others, so it names no run.
std::string without_times_of_day(std::string_view text) {
  constexpr std::string_view clock_letters = "0123456789:.";
  std::string rest;
  while (!text.empty()) {
    const std::string_view piece =
        text.substr(0, std::max<std::size_t>(1, text.find_first_not_of(clock_letters)));
    // Such as "9:41" and "17:00:01.250", but not the "127.0.0.1:80" of an address.
    const std::size_t colon = piece.find(':');
    const bool is_time = (colon == 1 || colon == 2) && piece.size() > colon + 2 &&
                         (piece.size() == colon + 3 || piece[colon + 3] == ':');
    if (!is_time) rest += piece;
    text.remove_prefix(piece.size());
  }
  return rest;
}

}  // namespace

Meaning meaning_of(const Reply& reply) {
  constexpr std::array<std::string_view, 6> stops{"duplicate",       "in_flight",
                                                  "key_reused",      "caller_changed",
                                                  "outcome_unknown", "result_not_kept"};
  const std::string_view outcome = header_of(reply, http::outcome_header);
  if (outcome == "replayed" || iequals(header_of(reply, "Idempotent-Replayed"), "true") ||
      iequals(header_of(reply, "Idempotency-Replayed"), "true")) {
    return Meaning::marked_replay;
  }
  if (std::ranges::count(stops, outcome) > 0) return Meaning::refusal;
  const int status = status_within(reply.answer);
  if (status / 100 == 2 || status == 302 || status == 303) return Meaning::success;
  const bool is_for_another_cause =
      status == 401 || status == 403 || status == 408 || status == 429;
  if (status / 100 == 4 && !is_for_another_cause) return Meaning::refusal;
  return status == 500 ? Meaning::server_error : Meaning::turned_away;
}

bool says_executed(const Reply& reply) {
  return header_of(reply, http::outcome_header) == "executed";
}

std::string_view guest_cookie_in(const Reply& reply) {
  if (header_of(reply, http::outcome_header) != "cookie_issued") return {};
  const std::string_view line = header_of(reply, "Set-Cookie");
  return line.substr(0, line.find(';'));
}

std::string describe(const Reply& reply) {
  if (reply.answer.status == 0) return concat({"no answer (", reply.failure, ")"});
  std::string text = std::to_string(reply.answer.status);
  if (const int code = status_within(reply.answer); code != reply.answer.status)
    append(text, {" with code ", std::to_string(code)});
  const std::string_view outcome = header_of(reply, http::outcome_header);
  if (observe::is_word(outcome)) return concat({text, " ", outcome});
  return meaning_of(reply) == Meaning::marked_replay ? concat({text, " replayed"}) : text;
}

RunMarks::Parts RunMarks::parts_of(const Reply& reply, std::span<const std::string> new_values) {
  constexpr std::size_t longest_text = 200;
  Parts parts{{std::string{location_part}, std::string{header_of(reply, "Location")}}};
  const std::string& body = reply.answer.body;
  const std::vector<Leaf> leaves = leaves_of(body);
  if (leaves.empty()) parts.emplace(body.size() <= longest_text ? text_part : page_part, body);
  for (const Leaf& leaf : leaves) {
    if (!is_about_the_answer(leaf)) parts[leaf.pointer] = leaf.text;
  }
  for (auto& [name, text] : parts) {
    for (const std::string& value : new_values) replace_all(text, value, {});
    if (!observe::names_an_id(name)) text = without_times_of_day(text);
  }
  return parts;
}

void RunMarks::learn(const Reply& reply, std::span<const std::string> new_values) {
  Parts parts = parts_of(reply, new_values);
  if (first_.empty()) return first_.swap(parts);
  for (const auto& [name, text] : parts) {
    const auto known = first_.find(name);
    if (known != first_.end() && known->second != text) telling_.emplace(name, text);
  }
}

Likeness RunMarks::compare(const Reply& a, const Reply& b) const {
  if (says_executed(a) && says_executed(b)) return Likeness::other_run;
  const Parts ours = parts_of(a);
  const Parts theirs = parts_of(b);
  std::size_t same = 0;
  std::size_t different = 0;
  for (const auto& [name, second] : telling_) {
    if (!ours.contains(name) || !theirs.contains(name)) continue;
    // What comes again under another key, as a server's name does, is no run's own.
    const std::array learnt{std::string_view{first_.at(name)}, std::string_view{second}};
    if (std::ranges::count(learnt, ours.at(name)) + std::ranges::count(learnt, theirs.at(name)) > 0)
      continue;
    if (ours.at(name) == theirs.at(name)) {
      ++same;
    } else if (name == location_part && (ours.at(name).empty() || theirs.at(name).empty())) {
      continue;
    } else if (name == location_part || observe::names_an_id(name)) {
      return Likeness::other_run;
    } else if (name != page_part) {
      ++different;
    }
  }
  if (same > 0 && different == 0) return Likeness::same_run;
  return different > 0 && same == 0 && a.answer.status == b.answer.status ? Likeness::other_run
                                                                          : Likeness::unknown;
}

}  // namespace onceguard::verify
