#include "cli/commands.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "base/text.hpp"
#include "cli/await.hpp"
#include "cli/exit_status.hpp"
#include "cli/former_configs.hpp"
#include "cli/saved_request.hpp"
#include "cli/terminal.hpp"
#include "config/config.hpp"
#include "core/owner.hpp"
#include "fetch/fetchers.hpp"
#include "formats/jwt.hpp"
#include "guard/authenticator.hpp"
#include "guard/entitlement.hpp"
#include "identity/identity.hpp"
#include "identity/parsed_request.hpp"
#include "identity/route_choice.hpp"

namespace onceguard::cli {
namespace {

using identity::Component;
using policy::Outcome;
using policy::Route;

struct Finding {
  std::string file;
  // Null if no guarded route matches.
  const Route* route = nullptr;
  identity::Identity identity;
  std::vector<Component> components;
  // Why the gateway would refuse the request's token. Its claims were used anyway.
  std::string_view token_flaw;
  std::vector<history::FormerIdentity> formerly;

  Duration window() const {
    return (identity.is_keyless_call ? route->keyless_terms : route->terms).window;
  }
  bool has_record() const { return route != nullptr && !identity.obstacle; }
};

std::string name_of(Component::Role role) {
  constexpr std::array names{"caller", "key", "content", "ignored"};
  return names.at(static_cast<std::size_t>(role));
}

// Asks the key provider and the auth service, as the gateway would.
guard::Authentication authenticate(const policy::Rules& rules, const Route& route,
                                   const http::RequestView& request) {
  fetch::ThreadFetcher fetcher;
  guard::Authenticator authenticator{rules, &fetcher};
  auto result = await<guard::Authentication>(std::mem_fn(&guard::Authenticator::check),
                                             authenticator, route, request);
  fetcher.stop();
  return result;
}

void identify(Finding& finding, const policy::Rules& rules, const history::View* view,
              const http::RequestView& request) {
  const Route& route = *finding.route;
  guard::Authentication sender = authenticate(rules, route, request);
  if (sender.refusal) {
    // The token of a saved request has often expired, and its claims still say who sent it.
    const std::string token = identity::ParsedRequest{rules, route, request}.token().text;
    const auto jwt = formats::parse_jwt(token);
    if (!jwt || route.needs_auth) {
      finding.identity = {sender.refusal, std::string{sender.reason}};
      return;
    }
    sender.credentials.claims = std::make_shared<const std::string>(jwt->claims);
    finding.token_flaw = sender.reason;
  }
  finding.identity =
      identity::identify(rules, route, request, &finding.components, &sender.credentials);
  if (view == nullptr) return;
  const auto index = static_cast<std::size_t>(&route - rules.routes.data());
  finding.formerly =
      identify_formerly(view->routes_for(request, index), request, sender.credentials);
}

Finding examine(const policy::Rules& rules, const history::View* view, const std::string& file,
                const std::string& peer) {
  if (!http::parse_network(peer) || peer.find('/') != std::string::npos) {
    throw Exit(exit_usage, concat({"--peer: \"", peer, "\" is not an IP address"}));
  }
  const SavedRequest saved{file};
  const http::RequestView request = saved.view(peer);
  const Route* route = rules.find_route(request);
  if (route == nullptr || route->kind != Route::Kind::guarded) return {file};
  route = identity::choose_route(rules, *route, request);
  if (route == nullptr) return {file};

  Finding finding{file, route};
  if (request.body.size() > route->max_body && identity::needs_body(rules, *route, request)) {
    finding.identity = {Outcome::too_large, "the body is over max_body"};
  } else {
    identify(finding, rules, view, request);
  }
  return finding;
}

void describe(const Finding& finding) {
  print({finding.file});
  if (finding.route == nullptr)
    return print({"  No guarded route matches, so it is not protected."});
  const Route& route = *finding.route;
  const identity::Identity& identity = finding.identity;
  print({"  route    ", route.name, " (", name_of(route.mode), ", window ",
         format_duration(finding.window()), route.enforce ? ")" : ", not enforced)"});
  if (!finding.token_flaw.empty())
    print({"  token    would be refused now, since ", finding.token_flaw,
           "; its claims are read unchecked"});
  if (identity.obstacle) {
    return print({"  outcome  ", name_of(*identity.obstacle), ": ", identity.reason});
  }
  print({"  record   ", identity.record_id});
  for (const auto& [former, formerly] : finding.formerly) {
    if (formerly.record_id == identity.record_id) continue;
    print({"  formerly ", formerly.record_id, " (route ", former.route->name, ", honoured until ",
           history::format_store_time(former.until()), ")"});
  }
  Table table;
  for (const Component& component : finding.components) {
    table.push_back({name_of(component.role), component.label, component.hash});
  }
  print_table(std::move(table), "  ");
  if (identity.lacks_guest_cookie)
    print(
        {"  This browser is first sent here again with a guest cookie, which becomes its caller."});
  if (identity.anonymous) print({"  The caller is known only by its address and User-Agent."});
}

// Rows of role, label and how it differs.
Table differences(const Finding& first, const Finding& second) {
  std::map<std::pair<Component::Role, std::string>, std::array<std::string, 2>> hashes;
  for (const Component& own : first.components) hashes[{own.role, own.label}][0] += own.hash;
  for (const Component& own : second.components) hashes[{own.role, own.label}][1] += own.hash;
  Table table;
  for (const auto& [part, both] : hashes) {
    if (both[0] == both[1]) continue;
    std::string how = "differs";
    if (both[0].empty() || both[1].empty()) {
      how = concat({"is only in ", both[0].empty() ? second.file : first.file});
    }
    table.push_back({name_of(part.first), part.second, how});
  }
  return table;
}

// Whether the second request would be given the first one's stored answer.
bool may_have_answer(const Finding& first, const Finding& second) {
  const identity::Proof& made = first.identity.proof;
  core::Record record;
  if (made.sender) record.sender = {core::seal_of(record.owner, *made.sender), made.is_vouched};
  return second.route->replays() ? guard::is_entitled(second.identity.proof, record)
                                 : !guard::has_another_sender(second.identity.proof, record);
}

bool share_a_former_id(const Finding& first, const Finding& second) {
  return std::ranges::any_of(first.formerly, [&](const history::FormerIdentity& one) {
    return std::ranges::any_of(second.formerly, [&](const history::FormerIdentity& other) {
      return one.identity.record_id == other.identity.record_id;
    });
  });
}

void compare(const Finding& first, const Finding& second) {
  if (!first.has_record() || !second.has_record()) {
    return print(
        {"Not the same: ", first.has_record() ? second.file : first.file, " has no record."});
  }
  const Route& route = *second.route;
  if (first.route->name != route.name) return print({"Not the same: they match different routes."});

  const auto& fingerprint = first.identity.fingerprint;
  const auto& later_fingerprint = second.identity.fingerprint;
  if (first.identity.record_id != second.identity.record_id) {
    print({"Not the same: each has its own record, so both run."});
    if (share_a_former_id(first, second))
      print(
          {"To a former config they are the same: if it took the first, the second does not run."});
  } else if (fingerprint && later_fingerprint && *fingerprint != *later_fingerprint) {
    print({"Not the same: they share a key but not their content, so the second is key_reused."});
  } else if (!may_have_answer(first, second)) {
    print(
        {"The same, but the second does not show that the first one's sender sent it: it does "
         "not run, and is caller_changed."});
  } else {
    print({"The same: within ", format_duration(first.window()), " of the first, the second is ",
           route.on_duplicate == policy::OnDuplicate::replay ? "replayed." : "a duplicate."});
  }
  print_table(differences(first, second), "  ");
  if (!route.enforce) print({"The route is not enforced, so nothing is refused or replayed."});
}

}  // namespace

void explain(const ExplainOptions& options) {
  const config::Config config = config::load_file(options.config_file);
  const history::ViewPtr view =
      options.live ? read_former_configs(options.config_file, config) : nullptr;
  std::vector<Finding> findings;
  for (const std::string& file : options.request_files) {
    const std::string& peer = options.peers.at(std::min(findings.size(), options.peers.size() - 1));
    findings.push_back(examine(*config.rules, view.get(), file, peer));
  }
  describe(findings.front());
  if (findings.size() == 1) return;
  print({});
  describe(findings.back());
  print({});
  compare(findings.front(), findings.back());
}

}  // namespace onceguard::cli
