#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/budget.hpp"
#include "base/task.hpp"
#include "core/claims.hpp"
#include "guard/asker.hpp"
#include "guard/authenticator.hpp"
#include "guard/observer.hpp"
#include "guard/offloader.hpp"
#include "history/history.hpp"
#include "http/message.hpp"
#include "policy/outcome.hpp"
#include "policy/rules.hpp"

namespace onceguard::guard {

// What the gate decided about one request.
struct Admission {
  // If set, send it and do not run the work. It is complete, and was reported to the observer.
  std::optional<http::Answer> answer;
  // A large replay has its body here instead, if the gate has a budget. Duplicates share the
  // storage.
  std::string_view shared_body;
  std::shared_ptr<const void> body_storage;
  // Otherwise run the work. With a claim, end it by Gate::settle or Gate::end.
  core::Claim claim;

  // Null if the request meets no route's `when`.
  const policy::Route* route = nullptr;
  // executed or unprotected, if the work is to run.
  policy::Outcome outcome = policy::Outcome::unprotected;
  std::string record_id;

  // The rest is the gate's own.
  // The request's target, which is needed to judge a redirect.
  std::string_view target;
  // Under `enforce: false`, what the request would have got.
  std::optional<policy::Outcome> waived;
  std::optional<Digest> caller;
  std::optional<Digest> cookie_secret;
  // From the auth service, for this request's answer alone. They are never stored.
  std::vector<std::string> auth_cookies;
  std::string rpc_id;
  // "local" or "allow" if the store was down.
  std::string_view degraded;
  // The request's Accept-Encoding, as a Codings.
  std::uint8_t accepted_codings = 0;
  bool is_grpc_call = false;
  bool keeps_answer = false;
  bool from_allowed_origin = false;
};

// The HTTP rules between a request and its work, for the gateway and for every library adapter.
// It is as thread-safe as its Claims, and its callbacks run where theirs do, perhaps at once. It
// must outlive them.
class Gate {
 public:
  using AdmissionCallback = std::function<void(Admission&&)>;

  // Without a fetcher, key sets at URLs and the auth service count as unavailable.
  Gate(std::shared_ptr<const policy::Rules> rules, core::Claims& claims, Observer& observer,
       Fetcher* fetcher = nullptr);

  // Without one, `on_unknown: ask` only holds. It must outlive the gate.
  void set_asker(Asker& asker) { asker_ = &asker; }

  // Without one, records made under former configs are not found. It must be for the same rules.
  void set_history(history::HistoryPtr history) { history_ = std::move(history); }

  void set_scheme(std::string_view scheme) { authenticator_.set_scheme(scheme); }

  // For a gate on an event loop. Both must outlive it.
  void set_resources(Offloader& offloader, Budget& budget) {
    offloader_ = &offloader;
    budget_ = &budget;
  }

  const policy::Rules& rules() const { return *rules_; }

  // The first route that matches, or null. The token address and its kin are routes too, for which
  // admit() always has the answer. Reads no body.
  const policy::Route* find_route(const http::RequestView& request) const;

  // False if admit() can decide without the body and will make no claim, as for a request without
  // its optional key. Such a body may be of any size.
  bool needs_body(const policy::Route& route, const http::RequestView& request) const;

  // Applies `when`, which may pick a later route or none. Then verifies the caller, limits the
  // rate, identifies the request and claims it. What `request` points to must stay valid
  // until the callback runs, and its target until settle(). A gate with an offloader needs a
  // patience, which must stay valid as long as the request.
  void admit(const policy::Route& route, const http::RequestView& request,
             AdmissionCallback callback, const Offloader::Patience* patience = nullptr);

  // In place of admit(), for a body over max_body. Refuses, unless the route is not enforced.
  Admission admit_oversized(const policy::Route& route, const http::RequestView& request);

  // Judges the work's answer and records the verdict; `then` runs once the caller may have the
  // answer. `whole` is false if the body was over max_result and is left out. A gate with an
  // offloader needs both arguments until `then` runs; any other, only until this returns.
  void settle(const Admission& admission, const http::AnswerView& answer, bool whole, Task then);

  // Ends a claim whose work gave no answer.
  void end(const Admission& admission, core::Ending ending, Task then);

  // Passes each header that the work's own answer gains, and reports the request to the observer.
  void annotate(const Admission& admission,
                const std::function<void(std::string_view name, std::string_view value)>& add);

  // A complete refusal, reported to the observer. Outside any route, pass an empty Admission.
  // `reason` is shown to the client: it names the limit or the setting behind the refusal.
  http::Answer refuse(const Admission& admission, const http::RequestView& request,
                      policy::Outcome outcome, std::string_view reason = {});

 private:
  class Admitter;

  // Whether reading this body could hold the thread up for more than a few milliseconds.
  bool offloads(http::Headers headers, std::string_view body) const;
  void record(const Admission& admission, const http::AnswerView& answer, bool whole,
              core::Ending ending, Task then);

  Admission start_admission(const policy::Route& route, const http::RequestView& request) const;
  // Adds the Onceguard-* headers to an answer of the gate's own, and reports it.
  http::Answer complete(const Admission& admission, policy::Outcome outcome, http::Answer answer);
  void report(const Admission& admission, policy::Outcome outcome, bool not_enforced = false);

  std::shared_ptr<const policy::Rules> rules_;
  core::Claims& claims_;
  Observer& observer_;
  history::HistoryPtr history_;
  Asker* asker_ = nullptr;
  Offloader* offloader_ = nullptr;
  Budget* budget_ = nullptr;
  Authenticator authenticator_;
};

}  // namespace onceguard::guard
