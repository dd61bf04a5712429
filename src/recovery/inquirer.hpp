#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/claim.hpp"
#include "core/store.hpp"
#include "http/h1/client.hpp"
#include "policy/rules.hpp"

namespace onceguard::recovery {

// Counts the questions to services by their result. Readable from any thread.
struct AskCounters {
  std::atomic<std::uint64_t> done{0};
  std::atomic<std::uint64_t> none{0};
  std::atomic<std::uint64_t> unanswered{0};
};

// The route must have `on_unknown: ask`.
const policy::Ask& ask_settings_of(const policy::Route& route);

struct Inquiry {
  // Keeps the route alive.
  std::shared_ptr<const policy::Rules> rules;
  const policy::Route* route = nullptr;
  core::Question question;

  const policy::Ask& settings() const { return ask_settings_of(*route); }
};

// Asks services what came of attempts, and changes the records as they say. An attempt is asked
// about by one gateway at a time, and at most once a second. For one loop's thread.
class Inquirer {
 public:
  using Callback = std::function<void(bool resolved)>;

  Inquirer(net::Loop& loop, core::Store& store, AskCounters& counters)
      : store_(store), counters_(counters), client_(loop) {}

  void set_tls(net::TlsContextPtr tls) { tls_ = std::move(tls); }

  // If the attempt is already being asked about, this shares that answer. A question over the rate
  // limit is not asked.
  void ask(Inquiry inquiry, Callback callback);

  // Sets a background question's part of the rate limit aside, if there is room. Half of the limit
  // is kept for questions that a request waits for. Call unreserve() before ask(), or in its place.
  bool reserve(const policy::Ask& settings);
  void unreserve(const policy::Ask& settings) { ++allowance_for(settings); }

 private:
  using InquiryPtr = std::shared_ptr<const Inquiry>;

  // A token bucket that holds one second's questions.
  struct Allowance {
    double questions = 0;
    TimePoint filled_at;
  };

  double& allowance_for(const policy::Ask& settings);
  void send(const InquiryPtr& inquiry);
  void on_answer(const InquiryPtr& inquiry, const http::Answer& answer);
  void give_up(const InquiryPtr& inquiry, std::string_view cause);
  void end(const Inquiry& inquiry, bool resolved);

  core::Store& store_;
  AskCounters& counters_;
  h1::Client client_;
  net::TlsContextPtr tls_;
  // By the URL's authority and target.
  std::map<std::string, Allowance> allowances_;
  // By attempt id.
  std::map<std::string, std::vector<Callback>> waiting_;
};

}  // namespace onceguard::recovery
