#include "guard/admitter.hpp"

#include <algorithm>

#include "formats/coding.hpp"
#include "formats/grpc.hpp"
#include "guard/entitlement.hpp"
#include "guard/guests.hpp"
#include "guard/replay.hpp"
#include "identity/route_choice.hpp"

namespace onceguard::guard {
namespace {

using policy::Outcome;

constexpr Refusal while_asking{.outcome = Outcome::outcome_unknown,
                               .reason = "the service has not said yet what happened",
                               .is_being_resolved = true};

Refusal refusal_for(Outcome outcome, const core::Decision& decision) {
  if (decision.question) return while_asking;
  if (decision.verdict == core::Verdict::unreadable)
    return {outcome, "the record is damaged or of a newer version"};
  if (outcome == Outcome::duplicate) return {outcome, {}, decision.time_left};
  if (decision.result_is_undecryptable)
    return {outcome, "no key in encryption.keys decrypts the stored answer"};
  return {outcome};
}

core::Command count_request(const policy::Route& route, std::string counter, Duration per) {
  return {.kind = core::Command::Kind::increment,
          .key = std::move(counter),
          .ttl = per,
          .may_fall_back = route.on_store_down == policy::OnStoreDown::local};
}

// Without `auth` settings a later config can be left out, since it redirects this one's ids.
bool needs_auth_service(const std::vector<history::FormerRoute>& routes,
                        const policy::Rules& rules) {
  return std::ranges::any_of(routes, [&](const history::FormerRoute& former) {
    return former.route->needs_auth && (rules.auth || !former.config->came_later);
  });
}

}  // namespace

Coroutine Gate::Admitter::admit(Gate& gate, const policy::Route& first_match,
                                http::RequestView request, AdmissionCallback callback,
                                const Offloader::Patience* patience) {
  Admitter self{gate, first_match, request, callback};
  self.patience_ = patience;
  Admission& admission = self.admission_;
  const policy::Rules& rules = gate.rules();
  const bool is_heavy = gate.offloads(request.headers, request.body);
  if (is_heavy && !gate.offloader_->has_room())
    co_return self.refuse({Outcome::overloaded, long_queue});

  // 1. Choose the route. `when` may pick a later one than the first that matches, or none.
  const policy::Route* chosen = nullptr;
  std::optional<identity::Interruption> interruption;
  const auto choose_route = [&] {
    chosen = identity::choose_route(rules, first_match, request);
    if (chosen == nullptr) return;
    admission.rpc_id = identity::rpc_id_of(rules, *chosen, request);
    if (chosen->mode != policy::Mode::mcp || !admission.rpc_id.empty()) return;
    identity::ParsedRequest parsed{rules, *chosen, request};
    interruption = identity::interruption_in(parsed);
  };
  co_await self.compute(is_heavy, choose_route);
  if (chosen == nullptr) co_return callback({});
  const policy::Route& route = *chosen;
  // The body was collected under the first route's limit, which may be higher.
  if (&route != &first_match && request.body.size() > route.max_body &&
      gate.needs_body(route, request))
    co_return callback(gate.admit_oversized(route, request));
  admission.route = &route;
  // A tool that is stopped half way leaves its outcome unknown, so guarded ones run to their end.
  if (interruption) {
    if (!route.enforce) co_return callback({});
    const bool is_withheld = co_await self.reaches_guarded_work(*interruption);
    if (!is_withheld) co_return callback({});
    co_return self.answer(Outcome::in_flight, answer_in_place_of_server(*interruption));
  }

  // 2. Limit the rate and verify the caller. The limit comes first, and so shields the auth
  // service, unless it counts by verified caller.
  Authentication auth;
  const bool limit_needs_auth = route.rate_limit && route.rate_limit->by.is_verified();
  if (route.authenticates() && limit_needs_auth) auth = co_await self.authenticate();
  if (auth.refusal) co_return self.refuse({*auth.refusal, auth.reason});
  if (route.rate_limit) {
    const policy::RateLimit& limit = *route.rate_limit;
    identity::Identity counter;
    const auto identify_counter = [&] {
      counter = identity::identify_counter(rules, route, limit, request, &auth.credentials);
    };
    const bool reads_body = std::ranges::any_of(limit.by.sources, &formats::Source::in_body);
    co_await self.compute(is_heavy && reads_body, identify_counter);
    if (counter.obstacle) co_return self.stop_at(counter);
    core::Command increment = count_request(route, std::move(counter.record_id), limit.per);
    const core::Reply count = co_await self.submit(increment);
    if (count.failed()) {
      if (route.on_store_down != policy::OnStoreDown::allow) co_return self.meet_store_outage();
      // Go on to the claim: the store may only be full, and then it can still find a duplicate.
      admission.degraded = "allow";
    } else {
      if (count.local) admission.degraded = "local";
      if (count.number > limit.count) {
        admission.caller = counter.caller;
        co_return self.refuse({Outcome::rate_limited, {}, count.time_left.value_or(limit.per)});
      }
    }
  }
  if (route.authenticates() && !limit_needs_auth) auth = co_await self.authenticate();
  if (auth.refusal) co_return self.refuse({*auth.refusal, auth.reason});

  // 3. Identify the request: its caller, record id and fingerprint.
  Claimant claimant;
  const auto identify = [&] {
    claimant.identity = identity::identify(rules, route, request, nullptr, &auth.credentials);
  };
  co_await self.compute(is_heavy, identify);
  if (claimant.identity.obstacle) co_return self.stop_at(claimant.identity);
  if (claimant.identity.lacks_guest_cookie && route.enforce && !has_refused_guest_cookie(request)) {
    core::Command increment = count_guest_redirect(claimant.identity.record_id);
    const core::Reply count = co_await self.submit(increment);
    co_return self.answer(Outcome::cookie_issued, guest_redirect(request, count));
  }
  admission.record_id = std::move(claimant.identity.record_id);
  admission.caller = claimant.identity.caller;
  admission.cookie_secret = claimant.identity.cookie_secret;
  admission.is_grpc_call = formats::is_grpc(request.headers);
  if (route.replays()) {
    admission.accepted_codings = admission.is_grpc_call
                                     ? formats::accepted_grpc_codings(request.headers)
                                     : formats::accepted_codings(request.headers);
    // An answer to HEAD lacks the body that its headers describe, so it cannot be replayed.
    admission.keeps_answer = request.method != "HEAD";
  }

  // Steps 4 to 6 are repeated, at most once, if the view of the other configs is out of date.
  history::ViewPtr view;
  core::Decision decision;
  Outcome outcome{};
  bool may_ask = route.ask && route.enforce && gate.asker_ != nullptr;
  for (bool is_repeat = false;; is_repeat = true) {
    const bool may_repeat = gate.history_ && !is_repeat;
    claimant.formerly.clear();

    // 4. Find the ids that former configs give the request, since its record may be under one.
    if (gate.history_) {
      view = gate.history_->view();
      // The view must still be valid when the claim is granted.
      const TimePoint now = Clock::now();
      if (view && !is_repeat && now + history::serving_time / 3 < view->valid_until) {
        gate.history_->refresh_every(2 * history::History::refresh_interval, gate.claims_.store(),
                                     now);
      } else {
        const history::Refreshed refreshed = co_await self.refresh_history();
        if (refreshed.view) {
          view = refreshed.view;
        } else if (!refreshed.failure.full && route.on_store_down != policy::OnStoreDown::local) {
          co_return self.meet_store_outage();
        }
      }
    }
    std::vector<history::FormerRoute> former_routes;
    const auto find_former_routes = [&] {
      former_routes =
          view->routes_for(request, static_cast<std::size_t>(&route - rules.routes.data()));
    };
    if (view && !view->former.empty()) co_await self.compute(is_heavy, find_former_routes);
    if (!auth.credentials.auth_answer && needs_auth_service(former_routes, rules)) {
      if (!rules.auth) {
        co_return self.refuse(
            {Outcome::auth_unavailable, "a former config's records need the `auth` settings"});
      }
      const Authentication asked = co_await self.ask_auth_service(auth.credentials);
      // Any other refusal means that the former config made no record for this request either.
      if (asked.refusal == Outcome::auth_unavailable)
        co_return self.refuse({Outcome::auth_unavailable, asked.reason});
      auth.credentials.auth_answer = asked.credentials.auth_answer;
    }
    const auto identify_formerly = [&] {
      claimant.formerly = history::identify_formerly(former_routes, request, auth.credentials);
    };
    if (!former_routes.empty()) co_await self.compute(is_heavy, identify_formerly);

    // 5. In token mode, check that the token is genuine and has not expired.
    if (route.mode == policy::Mode::token) {
      const std::optional<TokenBasis> basis = co_await self.fetch_basis(TokenUse::spend);
      if (!basis) co_return self.meet_store_outage();
      if (!accept_token(*basis, admission, claimant)) {
        // A config that has only just started may have issued it.
        if (may_repeat) continue;
        admission.record_id.clear();
        co_return self.refuse({Outcome::token_invalid});
      }
    }

    // 6. Claim the record. If its outcome is unknown, ask the service once, and claim again.
    decision = co_await self.claim(claimant);
    if (decision.local) admission.degraded = "local";
    if (decision.question && std::exchange(may_ask, false)) {
      const bool is_resolved = co_await self.ask_what_happened(*decision.question);
      if (is_resolved) decision = co_await self.claim(claimant);
      if (decision.local) admission.degraded = "local";
    }
    outcome = outcome_for(decision, admission, claimant);
    admission.claim = std::move(decision.claim);
    if (admission.claim && gate.history_ && !decision.local &&
        (!view || Clock::now() >= view->valid_until)) {
      // The view expired while the claim waited or the process stood still. Other configs may have
      // concluded that this one has stopped, so the claim must be made with a new view.
      co_await self.give_back_and_wait();
      if (may_repeat) continue;
      co_return self.meet_store_outage();
    }
    // An alias may have led to a record of a config that has only just started.
    const bool is_of_unknown_config = !decision.former && !decision.found_at.empty();
    if (outcome != Outcome::caller_changed || !is_of_unknown_config || !may_repeat) break;
  }
  if (!decision.found_at.empty()) admission.record_id = decision.found_at;

  // 7. With a claim, the work runs. A token is checked again first, because the record of an
  // earlier use may have expired since step 5, or been lost along with the secret.
  if (admission.claim) {
    if (claimant.token) {
      const std::optional<TokenBasis> basis = co_await self.fetch_basis(TokenUse::spend);
      if (!basis) {
        self.give_back(nullptr);
        co_return self.meet_store_outage();
      }
      if (!claimant.token->is_still_valid(*basis, claimant.identity.token)) {
        co_await self.give_back_and_wait();
        co_return self.refuse({Outcome::token_invalid});
      }
    }
    if (route.mode == policy::Mode::mcp && route.enforce) co_await self.add_to_session();
    admission.outcome = Outcome::executed;
    co_return self.finish();
  }

  // 8. Without one, the request is refused or gets the stored answer.
  if (outcome == Outcome::store_unavailable) co_return self.meet_store_outage();
  if (outcome == Outcome::caller_changed) log_withheld_answer(decision, admission, claimant);
  if (outcome != Outcome::replayed || !route.enforce)
    co_return self.refuse(refusal_for(outcome, decision));
  Replay replay;
  const auto restore = [&] {
    replay = restore_replay(decision, claimant, rules, request.headers, gate.budget_, admission);
  };
  co_await self.compute(gate.offloader_ != nullptr && must_rewrite(decision, admission), restore);
  if (replay.refusal) co_return self.refuse(*replay.refusal);
  self.answer(Outcome::replayed, std::move(replay.answer));
}

Coroutine Gate::Admitter::issue_token(Gate& gate, const policy::Route& address,
                                      http::RequestView request, AdmissionCallback callback) {
  Admitter self{gate, address, request, callback};
  const policy::Rules& rules = gate.rules();
  if (request.method == "OPTIONS")
    co_return self.answer(Outcome::unprotected, preflight_answer(rules, request));
  if (request.method != "POST")
    co_return self.answer(Outcome::bad_request, wrong_method_answer(rules, request));
  const policy::Route* route = route_wanting_token(rules, request);
  if (route == nullptr)
    co_return self.refuse({Outcome::bad_request, "?route= must name a token route"});
  self.admission_.route = route;
  self.answers_itself_ = true;

  Authentication auth;
  if (route->authenticates()) auth = co_await self.authenticate();
  if (auth.refusal) co_return self.refuse({*auth.refusal, auth.reason});
  const identity::Identity holder =
      identity::identify_token_holder(rules, *route, request, &auth.credentials);
  if (holder.obstacle) co_return self.stop_at(holder);
  self.admission_.caller = holder.caller;

  const std::optional<TokenBasis> basis = co_await self.fetch_basis(TokenUse::issue);
  if (!basis) co_return self.refuse({Outcome::store_unavailable});
  const std::string token = make_token(*basis, *route, holder.caller, random_digest());
  self.answer(Outcome::token_issued, token_answer(rules, request, token, route->terms.window));
}

void Gate::Admitter::answer(Outcome outcome, http::Answer answer) {
  admission_.outcome = outcome;
  admission_.answer = gate_.complete(admission_, outcome, std::move(answer));
  finish();
}

void Gate::Admitter::refuse(Refusal refusal) {
  refusal.rpc_id = admission_.rpc_id;
  refusal.record_id = admission_.record_id;
  if (route().enforce || answers_itself_)
    return answer(refusal.outcome, refusal_answer(gate_.rules(), &route(), request_, refusal));
  admission_.waived = refusal.outcome;
  finish();
}

void Gate::Admitter::stop_at(const identity::Identity& obstacle) {
  const Outcome outcome = obstacle.obstacle.value_or(Outcome::unprotected);
  if (outcome == Outcome::unprotected) return finish();
  refuse({outcome, obstacle.reason});
}

void Gate::Admitter::meet_store_outage() {
  if (route().on_store_down != policy::OnStoreDown::allow)
    return refuse({Outcome::store_unavailable});
  admission_.degraded = "allow";
  finish();
}

}  // namespace onceguard::guard
