#include "guard/claimant.hpp"

#include <algorithm>

namespace onceguard::guard {
namespace {

// A spent token's record outlives the token by twice this. A claim that is granted more than this
// after the token's end is given back, however long it waited or the process stood still.
constexpr Duration token_grace = std::chrono::seconds{30};

}  // namespace

bool AcceptedToken::is_still_valid(TokenBasis basis, std::string_view token) const {
  basis.now -= token_grace;
  return token_time_left(basis, *route, holder, token).has_value();
}

bool accept_token(const TokenBasis& basis, Admission& admission, Claimant& claimant) {
  identity::Identity& own = claimant.identity;
  const auto was_issued_by = [&](const policy::Route& route, const std::optional<Digest>& caller) {
    const auto time_left = token_time_left(basis, route, caller, own.token);
    if (time_left) claimant.token = AcceptedToken{&route, caller, *time_left};
    return time_left.has_value();
  };
  if (!was_issued_by(*admission.route, own.caller)) {
    const auto issuer = std::ranges::find_if(claimant.formerly, [&](const auto& one) {
      return one.identity.token == own.token &&
             was_issued_by(*one.former.route, one.identity.caller);
    });
    if (issuer == claimant.formerly.end()) return false;
    admission.record_id = issuer->identity.record_id;
    // That id may be made from another caller than the one that was vouched for.
    own.proof.is_vouched &= issuer->identity.caller == own.caller;
  }
  // A token is spent under the id of the config that issued it, whichever config takes it.
  std::erase_if(claimant.formerly, [&](const history::FormerIdentity& one) {
    return one.identity.token == own.token && one.identity.record_id != admission.record_id;
  });
  return true;
}

core::ClaimRequest claim_request(const policy::Rules& rules, const Admission& admission,
                                 const Claimant& claimant) {
  const policy::Route& route = *admission.route;
  const identity::Identity& own = claimant.identity;
  core::ClaimRequest request;
  request.id = admission.record_id;
  request.fingerprint = own.fingerprint;
  request.caller = own.caller;
  request.labels = own.labels;
  request.ask_scope = route.ask_scope;
  request.keyring = rules.keyring;
  request.terms = own.is_keyless_call ? route.keyless_terms : route.terms;
  // A route that is only being tried out must not slow live traffic down.
  if (!route.enforce) request.terms.wait = {};
  request.on_unknown = route.on_unknown;
  request.wants_time_left = route.enforce && !route.replays();
  request.may_fall_back = route.on_store_down == policy::OnStoreDown::local;
  request.needs_durability = route.claims_need_durability();
  if (own.proof.sender) request.sender = {*own.proof.sender, own.proof.is_vouched, own.verbatim};
  for (const auto& [former, identity] : claimant.formerly) {
    const bool is_asked = history::asks_the_same_service(route, *former.route);
    // A config without the `auth` settings cannot derive this route's ids, whatever its place.
    const bool needs_alias = former.config->is_older || route.needs_auth;
    request.former.push_back({identity.record_id, identity.fingerprint,
                              is_asked ? former.route->ask_scope : std::nullopt, needs_alias});
  }
  if (claimant.token) {
    // The token may come from a config with a longer window than this one.
    const Duration outliving = claimant.token->time_left + 2 * token_grace;
    request.terms.window = std::max(request.terms.window, outliving);
    request.terms.hold_for = std::max(request.terms.hold_for, outliving);
    // This process's memory does not know which tokens are spent.
    request.may_fall_back = false;
  }
  return request;
}

}  // namespace onceguard::guard
