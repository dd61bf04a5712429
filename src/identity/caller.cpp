#include "identity/caller.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "identity/component_hasher.hpp"
#include "identity/evidence.hpp"
#include "identity/obstacles.hpp"
#include "identity/presented.hpp"

namespace onceguard::identity {
namespace {

using Kind = formats::Source::Kind;

// Each value is hashed after a tag, so that the same text from another source is another caller.
namespace tag {
// By Presented::Kind.
constexpr std::array<std::string_view, 4> presented{"a", "k", "h", "o"};
constexpr std::string_view claimed_subject = "t";
constexpr std::string_view subject_of_jwt_settings = "J";
constexpr std::string_view site = "n";
constexpr std::string_view address = "i";
constexpr std::string_view user_agent = "u";
constexpr std::string_view source = "s";
constexpr std::string_view jwt = "j";
constexpr std::string_view auth = "v";
constexpr std::string_view further_value = "+";
constexpr std::string_view absent_source = "-";
constexpr std::string_view random_key = "r";
}  // namespace tag

// Verified values have their own tags, so that a made-up header or cookie can never equal one.
std::string_view tag_of(const formats::Source& source) {
  if (source.kind == Kind::jwt) return tag::jwt;
  return source.kind == Kind::auth ? tag::auth : tag::source;
}

bool is_a_place(const formats::Source& source) {
  return source.kind == Kind::ip || source.kind == Kind::host;
}

// With a random key the id leaves out credentials, the address and the host, so that a retry still
// finds its record after one of them has changed.
bool stays_beside_random_key(const formats::Source& source) {
  return !is_a_credential(source) && !is_a_place(source);
}

void add_named(ComponentHasher& hasher, const Named& named) {
  if (named.values.empty()) hasher.add(tag::absent_source);
  std::string_view next_tag = tag_of(*named.source);
  for (const std::string& value : named.values) {
    hasher.add(std::exchange(next_tag, tag::further_value)).add_field(value);
    if (hasher.lists()) hasher.list({to_string(*named.source)}, value);
  }
}

void add_subject(ComponentHasher& hasher, std::string_view mark, const Subject& subject) {
  hasher.add(mark).add_field(subject.issuer).add_field(subject.subject);
}

// With `by_subject`, a JWT is hashed by its issuer and subject. Returns whether this one was.
bool add_presented(ComponentHasher& hasher, const Presented& one, bool by_subject) {
  const bool is_cookie = one.kind == Presented::Kind::cookie;
  const std::optional<Subject> subject = by_subject ? subject_in(one.value) : std::nullopt;
  if (subject) add_subject(hasher, tag::claimed_subject, *subject);
  hasher.add(tag::presented[static_cast<std::size_t>(one.kind)]);
  if (!one.is_main()) hasher.add_field(is_cookie ? std::string{one.name} : to_lower(one.name));
  if (!subject) hasher.add_field(one.value);
  if (hasher.lists()) {
    hasher.list({is_cookie ? "cookie:" : "header:", one.name, subject ? " (JWT subject)" : ""},
                subject ? concat({subject->issuer, " ", subject->subject}) : one.value);
  }
  return subject.has_value();
}

void add_address(ComponentHasher& hasher, const Evidence& evidence) {
  if (evidence.has_secret()) return;
  hasher.add(tag::address).add_field(evidence.address).list({"ip"}, evidence.address);
  if (evidence.user_agent.empty()) return;
  hasher.add(tag::user_agent)
      .add_field(evidence.user_agent)
      .list({"header:User-Agent"}, evidence.user_agent);
}

// Makes a Caller's digests from the evidence.
class CallerHasher {
 public:
  CallerHasher(const Evidence& evidence, bool by_subject, std::vector<Component>* components)
      : evidence_(evidence), by_subject_(by_subject), components_(components) {}

  // Whether two senders may have the same id.
  bool is_shared() const { return is_shared_; }

  Caller hash(bool key_is_random) {
    const auto names_credential = [](const Named& one) { return is_a_credential(*one.source); };
    const bool leaves_credentials_out =
        key_is_random && ((evidence_.is_automatic && !evidence_.subject) ||
                          std::ranges::any_of(evidence_.named, names_credential));
    if (!leaves_credentials_out) return hash_whole();

    std::vector<Component>* const components = std::exchange(components_, nullptr);
    ComponentHasher hasher{Component::Role::caller, components};
    hasher.add(tag::random_key);
    for (const Named& named : evidence_.named) {
      if (stays_beside_random_key(*named.source)) add_named(hasher, named);
    }
    is_shared_ = true;
    return {hash_whole().whole, hasher.finish()};
  }

 private:
  Caller hash_whole() {
    ComponentHasher principal{Component::Role::caller, components_};
    for (const Named& named : evidence_.named) add_named(principal, named);
    Caller caller;
    if (evidence_.subject) {
      add_subject(principal, tag::subject_of_jwt_settings, *evidence_.subject);
      principal.list({"jwt:iss"}, evidence_.subject->issuer);
      principal.list({"jwt:sub"}, evidence_.subject->subject);
      is_shared_ = true;
    } else if (evidence_.is_automatic) {
      caller.context = add_automatic(principal);
    }
    caller.in_id = caller.whole = principal.finish();
    return caller;
  }

  // Adds the main credential to `principal`, and returns the hash of the rest: Caller::context.
  std::optional<Digest> add_automatic(ComponentHasher& principal) {
    const std::vector<Presented>& all = evidence_.presented;
    const bool has_main = !all.empty() && all.front().is_main();
    ComponentHasher context{Component::Role::caller, components_};
    for (const Presented& one : all)
      is_shared_ |=
          add_presented(has_main && !one.is_main() ? context : principal, one, by_subject_);
    add_address(principal, evidence_);
    if (evidence_.site.empty() && (!has_main || all.back().is_main())) return std::nullopt;
    context.add(tag::site).add_field(evidence_.site);
    if (!evidence_.site.empty()) context.list({"host"}, evidence_.site);
    return context.finish();
  }

  const Evidence& evidence_;
  const bool by_subject_;
  std::vector<Component>* components_;
  bool is_shared_ = false;
};

// Whether a verified token, the auth service or a trusted proxy confirms who the caller is.
bool is_vouched(const policy::CallerRule& rule, const ParsedRequest& parsed,
                const Evidence& evidence) {
  if (evidence.is_automatic) return evidence.subject && parsed.has_verified_token();
  if (rule.is_verified()) return true;
  const auto is_header = [](const formats::Source& source) { return source.kind == Kind::header; };
  const auto is_set_by_proxy = [&](const formats::Source& source) {
    return is_header(source) || is_a_place(source);
  };
  return std::ranges::any_of(rule.sources, is_header) &&
         std::ranges::all_of(rule.sources, is_set_by_proxy) &&
         parsed.rules().trusts(parsed.request().peer_address);
}

// Another user of the same browser has the guest cookie too, but not the first one's session.
void add_guests_cookies(const std::vector<Presented>& cookies, Proof& proof) {
  const Digest guest = proof.sender.value_or(Digest{});
  const auto without = [&](std::size_t one, std::size_t other) {
    ComponentHasher hasher{Component::Role::caller, nullptr};
    hasher.add(bytes_of(guest));
    for (std::size_t at = 0; at < cookies.size(); ++at) {
      if (at != one && at != other) add_presented(hasher, cookies[at], false);
    }
    return hasher.finish();
  };
  if (cookies.empty()) return;
  proof.sender = without(cookies.size(), cookies.size());
  // The number of pairs grows with the square of the number of cookies.
  constexpr std::size_t most_cookies = 12;
  if (cookies.size() <= 2) proof.earlier_senders.push_back(guest);
  for (std::size_t one = 0; one < cookies.size() && cookies.size() <= most_cookies; ++one) {
    for (std::size_t other = one; other < cookies.size(); ++other)
      proof.earlier_senders.push_back(without(one, other));
  }
}

// Sets Proof::sender to a hash of the credentials that the rule names or, if the request has none
// of those, of all its credentials.
void prove_sender(ParsedRequest& parsed, const Evidence& evidence, const Key& key,
                  Identity& identity) {
  const policy::Route& route = parsed.route();
  ComponentHasher hasher{Component::Role::caller, nullptr};
  hasher.add_field("sender");
  for (const Named& named : evidence.named) {
    if (is_a_credential(*named.source)) add_named(hasher, named);
  }
  bool has_secret = std::ranges::any_of(evidence.named, &Named::is_secret);
  if (evidence.subject || has_kind(route.caller.sources, Kind::jwt)) {
    hasher.add(tag::jwt).add_field(parsed.token().text);
    has_secret = true;
  }
  if (evidence.is_automatic && !evidence.subject) {
    for (const Presented& one : evidence.presented) add_presented(hasher, one, false);
    add_address(hasher, evidence);
    hasher.add(tag::site).add_field(evidence.site);
    has_secret |= evidence.has_secret();
  } else if (!has_secret) {
    for (const Presented& one : evidence.presented) {
      if (one.is_secret) add_presented(hasher, one, false);
    }
    has_secret = evidence.has_secret();
  }
  const Digest sender = identity.proof.sender.emplace(hasher.finish());
  identity.proof.sender_suffices = has_secret || !key.is_content;
  if (route.replay_cookies && has_secret)
    identity.cookie_secret = Hasher{}.add("cookie secret").add(bytes_of(sender)).finish();
  add_guests_cookies(evidence.beside_guest_cookie, identity.proof);
}

}  // namespace

Caller identify_caller(ParsedRequest& parsed, const Key& key, Identity& identity,
                       std::vector<Component>* components) {
  const policy::Route& route = parsed.route();
  const policy::CallerRule& rule = route.caller;
  const auto stop_at = [&identity](Identity&& obstacle) {
    identity = std::move(obstacle);
    return Caller{};
  };
  Evidence evidence;
  if (auto obstacle = read_named(rule, parsed, evidence)) [[unlikely]]
    return stop_at(std::move(*obstacle));
  if (stays_a_guest(parsed)) {
    for (Named& named : evidence.named) named.values.clear();
    evidence.is_automatic = true;
  }
  if (evidence.is_automatic || route.replays())
    evidence.presented = presented_by(parsed.request().headers, route);
  if (evidence.is_automatic) {
    evidence.subject = subject_in(parsed.token().text);
    if (rule.is_required && evidence.presented.empty() && !evidence.subject)
      return stop_at(unauthenticated(nullptr));
    if (route.mode == policy::Mode::form && !evidence.subject)
      identity.lacks_guest_cookie = admit_guest(parsed, evidence);
    read_origin(parsed, evidence);
  }

  CallerHasher hasher{evidence, /*by_subject=*/true, components};
  const bool is_anyone = rule.kind == policy::CallerRule::Kind::none;
  const Caller caller = is_anyone ? Caller{} : hasher.hash(key.is_random);
  identity.caller = caller.whole;
  identity.anonymous = !is_anyone && evidence.is_anonymous();
  const bool id_has_all = caller.in_id == caller.whole;
  identity.proof.is_vouched = is_anyone || (id_has_all && is_vouched(rule, parsed, evidence));
  identity.proof.id_is_secret =
      !hasher.is_shared() && (std::ranges::any_of(evidence.named, &Named::is_secret) ||
                              (evidence.is_automatic && evidence.has_secret()));
  if (route.replays() || hasher.is_shared()) prove_sender(parsed, evidence, key, identity);
  return caller;
}

Identity identify_counted(const policy::CallerRule& rule, ParsedRequest& parsed) {
  if (rule.kind == policy::CallerRule::Kind::none) return {};
  Evidence evidence;
  if (auto obstacle = read_named(rule, parsed, evidence)) return std::move(*obstacle);
  if (evidence.is_automatic) {
    evidence.presented = presented_by(parsed.request().headers, parsed.route());
    read_origin(parsed, evidence);
  }
  return {.caller = CallerHasher{evidence, /*by_subject=*/false, nullptr}.hash(false).whole,
          .anonymous = evidence.is_anonymous()};
}

Caller caller_with_values(const policy::Rules& rules, const policy::Route& route,
                          std::span<const std::string> values, bool key_is_random) {
  if (route.caller.kind == policy::CallerRule::Kind::none) return {};
  Evidence evidence{.is_automatic = route.caller.includes_auto()};
  const bool is_given = !values.empty();
  for (const formats::Source& source : route.caller.sources) {
    if (source.kind == Kind::automatic) continue;
    Named& named = evidence.named.emplace_back(Named{&source});
    if (values.empty()) continue;
    named.values.push_back(values.front());
    values = values.subspan(1);
  }
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (values[at].empty()) continue;
    evidence.presented.push_back(
        {at == 0 ? Presented::Kind::authorization : Presented::Kind::api_key,
         {},
         values[at],
         true});
  }
  if (rules.jwt && !values.empty()) evidence.subject = subject_in(values.front());

  Caller caller = CallerHasher{evidence, /*by_subject=*/true, nullptr}.hash(key_is_random);
  const bool id_has_all = caller.in_id == caller.whole;
  if (id_has_all && evidence.is_automatic && !evidence.subject) caller.context.emplace();
  const auto is_in_id = [](const Named& named) { return stays_beside_random_key(*named.source); };
  if (!is_given && (id_has_all || std::ranges::any_of(evidence.named, is_in_id)))
    caller.whole.reset();
  return caller;
}

}  // namespace onceguard::identity
