#include <onceguard/guard.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <onceguard/steps.hpp>

#include "base/text.hpp"
#include "core/durability.hpp"
#include "core/intervention.hpp"
#include "core/record_id.hpp"
#include "core/steps.hpp"
#include "library/claim_state.hpp"
#include "library/conversions.hpp"
#include "library/runtime.hpp"

namespace onceguard {
namespace {

// Used as the caller in the id of a key with several parts, so that no plain key has that id.
constexpr std::string_view composite_caller = "parts";

core::ClaimRequest request_from(const GuardOptions& options) {
  const core::Terms terms{options.lease, options.window,
                          options.hold_for.value_or(core::default_hold(options.window)),
                          options.wait};
  if (const auto bad = core::check(terms))
    throw std::invalid_argument(concat({bad->name, ": ", bad->cause}));
  if (options.ask && options.on_unknown == OnUnknown::retry)
    throw std::invalid_argument("ask: cannot go with on_unknown retry");
  return {.terms = terms,
          .on_unknown = detail::to_core(options.on_unknown.value_or(OnUnknown::hold)),
          .may_fall_back = options.on_store_down == OnStoreDown::local,
          .needs_durability = core::needs_durability(options.window) &&
                              options.on_store_down == OnStoreDown::reject};
}

void send_claim(const std::shared_ptr<detail::ClaimState>& state, core::ClaimRequest request) {
  state->pin = state;
  state->claims.claim(std::move(request), [pinned = state.get()](core::Decision decision) {
    const auto alive = std::move(pinned->pin);
    pinned->decide(std::move(decision));
  });
}

}  // namespace

struct Guard::Settings {
  std::shared_ptr<detail::Runtime> runtime;
  core::KeySpace key_space;
  core::ClaimRequest request;
  bool allow_unprotected;
  std::size_t max_result;
  bool holds_on_exception;
  Exceptions release_on;
  std::function<Finding(const Question&)> ask;
  std::vector<core::KeySpace> former_spaces;
  bool keys_start_with_name = false;
  bool has_steps = false;
  // Empty unless the guard is that of one step.
  std::string step{};
  bool step_has_callback = false;
};

Guard::Guard(const Store& store, std::string_view name, const GuardOptions& options) {
  if (name.empty()) throw std::invalid_argument("name: must not be empty");
  const auto& runtime = detail::Runtime::of(store);
  Settings settings{runtime,
                    core::KeySpace{runtime->namespace_name(), name},
                    request_from(options),
                    options.on_store_down == OnStoreDown::allow,
                    options.max_result,
                    options.on_exception == OnException::hold,
                    options.release_on,
                    options.ask};
  if (options.former_groups.size() > core::most_former_names ||
      std::ranges::count(options.former_groups, "") > 0) {
    throw std::invalid_argument("former_groups: must be at most 8 names, and none empty");
  }
  settings.former_spaces = core::former_key_spaces(
      runtime->namespace_name(), name, runtime->former_namespace(), options.former_groups);
  if (core::needs_durability(options.window)) runtime->require_durability();
  settings.request.keyring = runtime->keyring();
  if (options.ask)
    settings.request.ask_scope =
        settings.key_space.ask_scope(core::KeySpace::Asked::owner_of_group);
  settings_ = std::make_shared<const Settings>(std::move(settings));
}

Claim Guard::claim(const Key& key) const {
  Claim pending = begin_claim(key);
  detail::Phases::await_decision(pending);
  if (begin_asking(key, pending)) detail::Phases::await_decision(pending);
  return pending;
}

bool Guard::begin_asking(const Key& key, Claim& held) const {
  const std::optional<core::Question>& about =
      static_cast<detail::ClaimState&>(held.state()).question;
  if (!about) return false;
  const Question question{about->id, about->attempt_id, about->labels,
                          settings_->step.empty() ? "" : core::step_key(about->id)};
  Finding finding = settings_->ask(question);
  if (finding.effect_ == Finding::Effect::unknown) return false;
  held = begin_claim(key, &question, std::move(finding));
  return true;
}

Claim Guard::begin_claim(const Key& key, const Question* question, Finding finding) const {
  const Settings& settings = *settings_;
  auto state = std::make_shared<detail::ClaimState>(*settings.runtime);
  state->allow_unprotected = settings.allow_unprotected;
  state->holds_on_exception = settings.holds_on_exception;
  state->release_on = settings.release_on;
  state->max_result = settings.max_result;
  if (key.bytes_.empty()) {
    state->status = Status::key_invalid;
    state->publish_decision();
    return {settings.runtime, std::move(state)};
  }

  const std::string_view caller = key.composite_ ? composite_caller : "";
  core::ClaimRequest request = settings.request;
  request.id = settings.key_space.record_id(caller, key.bytes_);
  if (key.content_) request.fingerprint = Hasher{}.add(*key.content_).finish();
  request.labels = key.labels_;
  for (const core::KeySpace& space : settings.former_spaces) {
    std::string former_key = key.bytes_;
    if (const std::string& name = settings.key_space.name();
        settings.keys_start_with_name && former_key.starts_with(name)) {
      former_key.replace(0, name.size(), space.name());
    }
    request.add_former_group(space, caller, former_key);
  }
  if (settings.has_steps) core::make_call_with_steps(request);
  if (settings.step_has_callback) request.narrow_scopes_to_callback();
  if (!settings.step.empty()) core::make_step(request, settings.step);
  state->id = request.id;
  state->is_step = request.is_step;
  state->has_steps = settings.has_steps;
  if (question == nullptr) {
    send_claim(state, std::move(request));
    return {settings.runtime, std::move(state)};
  }

  using Kind = core::Intervention::Kind;
  if (finding.result_ && finding.result_->size() > settings.max_result) finding.result_.reset();
  core::Intervention change{
      .kind = finding.effect_ == Finding::Effect::done ? Kind::mark_done : Kind::mark_no_effect,
      .id = question->id,
      .attempt_id = question->attempt_id,
      .result = std::move(finding.result_),
      .keyring = request.keyring};
  // The result of the change is not checked, since the claim that follows sees the record anyway.
  // The work must not run unprotected, because an earlier attempt is in doubt.
  state->allow_unprotected = false;
  request.may_fall_back = false;
  core::intervene(state->claims.store(), std::move(change),
                  [state, request = std::move(request)](const core::Intervened&) {
                    send_claim(state, request);
                  });
  return {settings.runtime, std::move(state)};
}

Guard Guard::with(Settings settings) const {
  Guard changed = *this;
  changed.settings_ = std::make_shared<const Settings>(std::move(settings));
  return changed;
}

Guard Guard::for_call_with_steps(const Key& key) const {
  Settings settings = *settings_;
  if (settings.ask || settings.request.on_unknown != core::OnUnknown::hold)
    throw std::invalid_argument("on_unknown and ask: cannot go with steps; give them to each step");
  // Without the store, a finished step would look new.
  if (settings.allow_unprotected || settings.request.may_fall_back)
    throw std::invalid_argument("on_store_down: must be reject for a call with steps");
  if (const auto cause = core::check_labels_for_steps(key.labels_))
    throw std::invalid_argument(concat({"labels: ", *cause}));
  settings.has_steps = true;
  return with(std::move(settings));
}

Guard Guard::for_step(std::string_view name, const StepOptions& options) const {
  if (const auto cause = core::check_step_name(name))
    throw std::invalid_argument(concat({"a step's name ", *cause}));
  if (options.ask && options.on_unknown == OnUnknown::retry)
    throw std::invalid_argument("ask: cannot go with on_unknown retry");
  Settings settings = *settings_;
  settings.step = name;
  settings.request.on_unknown = detail::to_core(options.on_unknown);
  settings.ask = options.ask;
  settings.step_has_callback = options.ask && !options.asks_attempt_table;
  if (options.ask)
    settings.request.ask_scope =
        settings.key_space.ask_scope(core::KeySpace::Asked::owner_of_group);
  return with(std::move(settings));
}

Guard detail::Phases::for_job(const Guard& guard) {
  Guard::Settings settings = *guard.settings_;
  settings.keys_start_with_name = true;
  return guard.with(std::move(settings));
}

bool detail::Phases::begin_asking(const Guard& guard, const Key& key, Claim& claim) {
  return guard.begin_asking(key, claim);
}

Claim detail::Phases::begin_claim(const Guard& guard, const Key& key) {
  return guard.begin_claim(key);
}

}  // namespace onceguard
