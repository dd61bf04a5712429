#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/crypto.hpp"
#include "core/labels.hpp"
#include "http/message.hpp"
#include "identity/credentials.hpp"
#include "policy/outcome.hpp"
#include "policy/rules.hpp"

// What makes two requests the same, with no store. docs/internals/identity-format.md has the bytes.
namespace onceguard::identity {

// The evidence that a request may see a stored answer. Having the same id is not enough, since an
// id may be made from claims that nobody has checked.
struct Proof {
  // A hash of its credentials as they were sent. Unset if no other sender's request could get its
  // answer or its id.
  std::optional<Digest> sender;
  // What a guest's sender was if the first answer has since set one or two cookies.
  std::vector<Digest> earlier_senders;
  // Whether an equal `sender` is proof enough: the request has a credential, or a key that a
  // stranger would have had to know.
  bool sender_suffices = false;
  // Its caller is verified or named by a trusted proxy, or the route tells no callers apart.
  bool is_vouched = false;
  // Its id is made from a credential. This is the proof for a record that stores no sender.
  bool id_is_secret = false;
};

struct Identity {
  // Set if the request has no record: a refusal, or `unprotected` for a missing optional key.
  std::optional<policy::Outcome> obstacle;
  // Names the source or the limit behind the obstacle. Holds nothing of the request.
  std::string reason;

  std::string record_id;
  // Set if the route compares content.
  std::optional<Digest> fingerprint;
  // It is a tool call without a key, and so has Route::keyless_terms.
  bool is_keyless_call = false;
  // Unset under `caller: none`.
  std::optional<Digest> caller;
  // The caller is known only by its address and User-Agent.
  bool anonymous = false;
  Proof proof;
  // The sender is a browser that needs the guest cookie to be told from other guests.
  bool lacks_guest_cookie = false;
  // See core::Sender.
  std::optional<Digest> verbatim;
  // Those of the route's labels that the request has a value for.
  core::Labels labels;
  // In token mode. Whether it is genuine and still valid has not been checked.
  std::string token;
  // Under `replay_cookies`, if the caller has a credential.
  std::optional<Digest> cookie_secret;
};

// One thing that went into an id or a fingerprint. It holds no value, so it may be shown.
struct Component {
  enum class Role { caller, key, content, ignored };

  Role role = Role::content;
  // "header:Authorization", "method", "query:page", "json:/amount", "body". Field names are the
  // request's own text: escape them for a terminal. A label may come more than once.
  std::string label;
  // Eight hex digits, equal for equal values. Empty if ignored.
  std::string hash;
};

// `route` is a guarded one. If `components` is given, it is filled, which is slower.
// Without `credentials`, a route with jwt: or auth: sources finds the request unauthenticated.
Identity identify(const policy::Rules& rules, const policy::Route& route,
                  const http::RequestView& request, std::vector<Component>* components = nullptr,
                  const Credentials* credentials = nullptr);

struct WrongCaller : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

struct Whereabouts {
  std::string id;
  // The host or other cookies may have narrowed the id. See KeySpace::narrow.
  bool may_be_narrowed = false;
};

// Where identify() puts a request whose sources have these values, in the route's order. For
// `auto`, give last the Authorization header and then, if one is sent, X-API-Key; a random key
// needs neither. Throws std::invalid_argument, saying what the route needs, if the values do not
// fit or its key is the content. For the caller's values, that is a WrongCaller.
Whereabouts whereabouts_of(const policy::Rules& rules, const policy::Route& route,
                           std::span<const std::string> key_values,
                           std::span<const std::string> caller_values);

// Under `profile: jsonrpc`, the request's `id` as it was written. Otherwise, or without one, empty.
std::string rpc_id_of(const policy::Rules& rules, const policy::Route& route,
                      const http::RequestView& request);

// Gives an obstacle, or the store key of the request's counter as `record_id`.
Identity identify_counter(const policy::Rules& rules, const policy::Route& route,
                          const policy::RateLimit& limit, const http::RequestView& request,
                          const Credentials* credentials = nullptr);

// Gives an obstacle, or the `caller` of a request that asks for one of the route's tokens.
Identity identify_token_holder(const policy::Rules& rules, const policy::Route& route,
                               const http::RequestView& request,
                               const Credentials* credentials = nullptr);

}  // namespace onceguard::identity
