#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "verify/request.hpp"
#include "verify/sender.hpp"

namespace onceguard::verify {

enum class Verdict : std::uint8_t {
  passed,
  // The work ran twice, or one caller got another's answer.
  failed,
  // The answers cannot tell.
  unproved,
  skipped,
  // The saved request does not work, so nothing could be tried.
  error,
};

std::string_view name_of(Verdict verdict);

struct Finding {
  std::string_view probe;
  Verdict verdict = Verdict::passed;
  // A sentence. It holds nothing of a request or of an answer's body.
  std::string reason;
};

struct Setup {
  // How often the work has run so far. It is given the probe's key. May be unset.
  std::function<std::int64_t(std::string_view key)> count;
  // How long after an answer the work may still show up in the count.
  Duration settle{};
  // The headers that make a request another caller's. May be empty.
  std::vector<Header> second_caller;
};

// What probe() would send, a line for each probe.
std::vector<std::string> plan_for(const Pattern& pattern, const Setup& setup);

// Sends real duplicates, each probe under a new key, and tells of each finding as it is made.
void probe(const Pattern& pattern, const Setup& setup, Sender& sender,
           const std::function<void(Finding)>& report);

struct Suite {
  std::string name;
  std::vector<Finding> findings;
};

// An unproved probe is a skipped test, or with `is_strict` a failed one.
std::string to_junit(const std::vector<Suite>& suites, bool is_strict);

}  // namespace onceguard::verify
