#pragma once

#include <optional>
#include <utility>

#include "guard/claimant.hpp"
#include "guard/coroutine.hpp"
#include "guard/gate.hpp"
#include "guard/refusals.hpp"
#include "guard/sessions.hpp"

namespace onceguard::guard {

// One request on its way through Gate::admit. The algorithm is in admit(). The other members are
// the operations that it waits for, and the ways in which it ends.
class Gate::Admitter {
 public:
  static Coroutine admit(Gate& gate, const policy::Route& first_match, http::RequestView request,
                         AdmissionCallback callback, const Offloader::Patience* patience);
  // In place of admit(), for a request to the token address.
  static Coroutine issue_token(Gate& gate, const policy::Route& address, http::RequestView request,
                               AdmissionCallback callback);

 private:
  static constexpr std::string_view long_queue = "too many large bodies wait to be read";

  Admitter(Gate& gate, const policy::Route& route, const http::RequestView& request,
           const AdmissionCallback& callback)
      : gate_(gate),
        request_(request),
        callback_(callback),
        admission_(gate.start_admission(route, request)) {}

  const policy::Route& route() const { return *admission_.route; }

  // Each of these ends the admission, by calling its callback.
  void finish() { callback_(std::move(admission_)); }
  void answer(policy::Outcome outcome, http::Answer answer);
  // Lets the request pass instead, if its route is not enforced.
  void refuse(Refusal refusal);
  void stop_at(const identity::Identity& obstacle);
  void meet_store_outage();

  // Runs `work`, on another thread if it is heavy. If it cannot be done there, the request is
  // refused and the coroutine is not resumed. So the request must not have a claim.
  template <class Work>
  auto compute(bool is_heavy, const Work& work) {
    if (!is_heavy) work();
    const auto offload = [this, &work](auto resume) {
      const auto then = [this, resume](Offloader::Result result) {
        if (result == Offloader::Result::completed) return resume();
        this->refuse({policy::Outcome::overloaded,
                      result == Offloader::Result::out_of_memory ? "out of memory" : long_queue});
      };
      gate_.offloader_->run(work, then, patience_);
    };
    return step(offload, !is_heavy);
  }
  template <class Resume>
  Authenticator::Callback keeping_cookies(Resume resume) {
    return [this, resume](Authentication auth) {
      admission_.auth_cookies = std::move(auth.cookies);
      resume(std::move(auth));
    };
  }
  auto authenticate() {
    return step<Authentication>([this](auto resume) {
      gate_.authenticator_.check(route(), request_, this->keeping_cookies(std::move(resume)));
    });
  }
  auto ask_auth_service(const identity::Credentials& credentials) {
    return step<Authentication>([this, &credentials](auto resume) {
      gate_.authenticator_.ask_service(request_, credentials,
                                       this->keeping_cookies(std::move(resume)));
    });
  }
  auto submit(core::Command& command) {
    return step<core::Reply>([this, &command](auto resume) {
      gate_.claims_.store().submit(std::move(command), std::move(resume));
    });
  }
  auto refresh_history() {
    return step<history::Refreshed>(
        [this](auto resume) { gate_.history_->refresh(gate_.claims_.store(), std::move(resume)); });
  }
  auto fetch_basis(TokenUse use) {
    return step<std::optional<TokenBasis>>([this, use](auto resume) {
      fetch_token_basis(gate_.claims_.store(), gate_.rules(), use, std::move(resume));
    });
  }
  auto claim(const Claimant& claimant) {
    return step<core::Decision>([this, &claimant](auto resume) {
      gate_.claims_.claim(claim_request(gate_.rules(), admission_, claimant), std::move(resume));
    });
  }
  auto ask_what_happened(core::Question& question) {
    return step<bool>([this, &question](auto resume) {
      gate_.asker_->ask(gate_.rules_, route(), std::move(question), std::move(resume));
    });
  }
  SessionCalls calls_of_session(std::string_view call_id) const {
    return {gate_.claims_.store(), gate_.rules(), route(), request_.headers, call_id};
  }
  auto add_to_session() {
    return step([this](auto resume) {
      calls_of_session(admission_.rpc_id).add(admission_.record_id, std::move(resume));
    });
  }
  auto reaches_guarded_work(const identity::Interruption& interruption) {
    return step<bool>([this, &interruption](auto resume) {
      calls_of_session(interruption.call_id).are_reached(std::move(resume));
    });
  }
  void give_back(Task then) {
    gate_.end({.claim = std::move(admission_.claim)}, core::Ending::not_started, std::move(then));
  }
  auto give_back_and_wait() {
    return step([this](auto resume) { this->give_back(std::move(resume)); });
  }

  Gate& gate_;
  const http::RequestView& request_;
  const AdmissionCallback& callback_;
  const Offloader::Patience* patience_ = nullptr;
  Admission admission_;
  // A request for a token, which cannot be passed on even if its route is not enforced.
  bool answers_itself_ = false;
};

}  // namespace onceguard::guard
