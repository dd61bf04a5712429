#pragma once

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "core/durability.hpp"
#include "core/record_id.hpp"
#include "formats/source.hpp"
#include "http/path.hpp"
#include "policy/condition.hpp"
#include "policy/route_settings.hpp"
#include "policy/template.hpp"

namespace onceguard::policy {

std::string_view name_of(Mode mode);

// How callers are told apart.
struct CallerRule {
  enum class Kind : std::uint8_t { automatic, none, sources };

  Kind kind = Kind::automatic;
  formats::Sources sources;
  // `caller_required`.
  bool is_required = false;

  bool is_verified() const { return std::ranges::any_of(sources, &formats::Source::is_verified); }
  // Whether a request can be refused for who sent it.
  bool is_strict() const { return is_required || is_verified(); }
  // Whether `auto` counts even when no source is absent.
  bool includes_auto() const {
    return kind == Kind::automatic || has_kind(sources, formats::Source::Kind::automatic);
  }
};

// Statuses and classes of them, as `release_on` and `hold_on` list them.
struct StatusSet {
  // Bit 4 is "4xx".
  std::bitset<6> classes;
  std::vector<int> statuses;

  bool names(int status) const { return std::ranges::count(statuses, status) > 0; }
  bool has_class_of(int status) const {
    return status < 600 && classes[static_cast<std::size_t>(status / 100)];
  }
};

// The user's own form of refusals.
struct Envelope {
  // Unset: the outcome's.
  std::optional<int> status;
  Template body;
};

struct RateLimit {
  std::int64_t count = 0;
  Duration per{};
  CallerRule by;
};

// In form mode, tells one browser from another.
inline constexpr std::string_view guest_cookie = "onceguard_guest";
// A query field that marks a browser which was offered that cookie already.
inline constexpr std::string_view guest_cookie_mark = "onceguard_cookie";

// One policy, and the requests that it applies to. build_rules() makes it from a RouteSpec.
struct Route : PlainSettings {
  // The built-in routes are answered by Gate::admit and guard nothing.
  enum class Kind : std::uint8_t { guarded, tokens };

  Kind kind = Kind::guarded;
  // In a service, "<service>/<route>".
  std::string name;
  std::size_t service = top_level;
  core::KeySpace key_space{"", ""};

  // In upper case. Empty: any method.
  std::vector<std::string> methods;
  http::PathPattern path;
  // False if `ignore_case` is left to its default.
  bool ignore_case_is_given = false;
  // All must be met. They may need the body, so identity::choose_route applies them.
  std::vector<Condition> when;

  // Empty: the content. In token mode, the places where the token may be.
  formats::Sources key;
  CallerRule caller;
  formats::Sources ignore;
  // Whether any of its sources is a `jwt:` one, or an `auth:` one.
  bool needs_jwt = false;
  bool needs_auth = false;
  // Under `auto`, a token that passes the `jwt` settings proves its caller. One that fails is not
  // refused.
  bool tries_jwt = false;

  // From `grpc.descriptors`, or null.
  std::shared_ptr<const formats::ProtoSchema> grpc_schema;

  core::Terms terms;
  // In mcp mode, for a call that is known only by its tool and arguments.
  core::Terms keyless_terms;

  // Set under OnUnknown::ask.
  std::optional<Ask> ask;
  std::optional<Digest> ask_scope;
  // A hash of `ask.url`, since the URL may hold a secret.
  std::optional<Digest> ask_address;
  std::vector<Label> labels;
  StatusSet release_on;
  // False if release_on is the mode's default, which a proxy's report on the request overrides.
  bool release_on_is_given = false;
  StatusSet hold_on;
  // The handler runs in this process, so no proxy stands between it and the gate.
  bool is_in_process = false;
  std::optional<Condition> success;
  // The service answers an exception with HTTP 200 and `code` 500, as RuoYi does.
  bool wraps_server_errors = false;
  // Any one of them makes an answer a failure.
  std::vector<Condition> failure;

  // The text of `duplicate` and `in_flight`, or the name of one in the catalogues.
  std::string message = "duplicate";
  bool message_is_name = true;
  // Set under Profile::envelope.
  std::optional<Envelope> envelope;
  std::optional<Template> error_page;

  std::optional<RateLimit> rate_limit;

  // Under `local` and `allow`, refusing a store that may forget would leave even less protection.
  bool claims_need_durability() const {
    return core::needs_durability(terms.window) && on_store_down == OnStoreDown::reject;
  }

  bool keys_by_content() const {
    return key.empty() || has_kind(key, formats::Source::Kind::content);
  }
  bool heeds_content() const { return compare_content || keys_by_content(); }
  bool authenticates() const { return needs_jwt || tries_jwt || needs_auth; }
  bool replays() const { return on_duplicate == OnDuplicate::replay; }
  bool takes_method(std::string_view method) const;
  bool takes_tool(std::string_view tool) const;
};

}  // namespace onceguard::policy
