#include <onceguard/route.hpp>

#include <stdexcept>
#include <utility>

#include "base/log.hpp"
#include "library/admission_state.hpp"
#include "library/policy_spec.hpp"
#include "library/runtime.hpp"

namespace onceguard {
namespace {

using detail::AdmissionState;
using detail::Phases;

AdmissionState& admission_state_of(detail::AttemptState& state) {
  return static_cast<AdmissionState&>(state);
}

std::shared_ptr<const policy::Rules> rules_of(policy::RulesSpec spec,
                                              const detail::Runtime& runtime) {
  spec.namespace_name = runtime.namespace_name();
  spec.former_namespace = runtime.former_namespace();
  spec.keyring = runtime.keyring();
  policy::RouteSpec& route = spec.routes.front();
  if (!route.name && route.rate_limit) {
    throw std::invalid_argument("rate_limit: needs a name(), or unrelated routes would share it");
  }
  if (!route.name) route.name = name_of(route.mode.value_or(policy::Mode::debounce));
  return policy::build_rules(spec);
}

}  // namespace

struct detail::RouteGate {
  // Logs the events that the program cannot see in a return value.
  class LogObserver final : public guard::Observer {
   public:
    void observe(const guard::Event& event) override {
      if (event.not_enforced) {
        log::warn("not enforced", {{"route", event.route},
                                   {"outcome", name_of(event.outcome)},
                                   {"record", event.record_id}});
      }
      if (event.degraded == "allow")
        throttle_.warn("store is down; running unprotected", {{"route", event.route}});
    }

   private:
    log::Throttle throttle_;
  };

  RouteGate(const std::shared_ptr<const policy::Rules>& rules, Runtime& runtime,
            const policy::Words& former_names)
      : gate(rules, runtime.claims(), observer, &runtime.fetcher()) {
    gate.set_history(std::make_shared<history::History>(
        rules, history::Kinship{runtime.routes(), former_names}));
  }

  bool holds_on_exception = true;
  Exceptions release_on;
  LogObserver observer;
  guard::Gate gate;
};

Route::Route(const Store& store, const Policy& policy)
    : runtime_(detail::Runtime::of(store)),
      gate_(std::make_shared<detail::RouteGate>(rules_of(*policy.spec_, *runtime_), *runtime_,
                                                policy.spec_->former_names)) {
  gate_->holds_on_exception = policy.spec_->holds_on_exception;
  if (gate_->gate.rules().route_that_needs_durability() != nullptr) runtime_->require_durability();
  gate_->release_on = policy.spec_->no_effect_exceptions;
}

Admission Route::begin(const HttpRequest& request, bool for_token, bool copy) const {
  auto state = std::make_shared<AdmissionState>(*runtime_,
                                                std::shared_ptr<guard::Gate>{gate_, &gate_->gate});
  state->holds_on_exception = gate_->holds_on_exception;
  state->release_on = gate_->release_on;
  state->admit(request, for_token, copy);
  return {runtime_, std::move(state)};
}

Admission Route::admit(const HttpRequest& request) const {
  Admission admission = begin(request, /*for_token=*/false, /*copy=*/false);
  Phases::await_decision(admission);
  return admission;
}

HttpAnswer Route::issue_token(const HttpRequest& request) const {
  Admission admission = begin(request, /*for_token=*/true, /*copy=*/false);
  Phases::await_decision(admission);
  return admission.answer().value_or(HttpAnswer{});
}

const std::optional<HttpAnswer>& Admission::answer() const {
  return admission_state_of(state()).answer();
}

HeaderList Admission::finish(const HttpAnswerView& answer) {
  Phases::begin_finish(*this, answer);
  Phases::await_ending(*this);
  return Phases::added_headers(*this);
}

void Admission::fail() {
  Phases::begin_failure(*this, std::current_exception());
  Phases::await_ending(*this);
}

Admission Phases::begin_admission(const Route& route, const HttpRequest& request) {
  return route.begin(request, /*for_token=*/false, /*copy=*/true);
}

Admission Phases::begin_token(const Route& route, const HttpRequest& request) {
  return route.begin(request, /*for_token=*/true, /*copy=*/true);
}

void Phases::begin_finish(Admission& admission, const HttpAnswerView& answer) {
  if (admission.mark() != Attempt::Mark::none) return begin_failure(admission, nullptr);
  admission_state_of(admission.state()).settle(answer);
}

void Phases::begin_failure(Admission& admission, const std::exception_ptr& error) {
  AdmissionState& state = admission_state_of(admission.state());
  const core::Ending unmarked = state.ending_of_exception(error);
  if (admission.mark() == Attempt::Mark::none) return state.end_without_answer(unmarked);
  const bool has_no_effect = admission.mark() == Attempt::Mark::no_effect;
  state.end_without_answer(has_no_effect ? core::Ending::no_effect : core::Ending::unknown);
}

HeaderList Phases::added_headers(Admission& admission) {
  return admission_state_of(admission.state()).added_headers();
}

}  // namespace onceguard
