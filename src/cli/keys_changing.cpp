#include <algorithm>
#include <cstdio>
#include <map>

#include "admin/resolving.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/exit_status.hpp"
#include "cli/keys_session.hpp"
#include "cli/terminal.hpp"
#include "formats/json_writer.hpp"
#include "formats/text_file.hpp"
#include "identity/caller.hpp"
#include "identity/release_0_1.hpp"
#include "recovery/finding.hpp"

namespace onceguard::cli {
namespace {

using admin::Resolution;
using core::Intervention;

void change_one(const KeysOptions& options, KeysSession& session, Intervention change,
                std::string_view becomes) {
  change.revision = options.revision;
  const auto result =
      await<recovery::ChangeResult>(recovery::change_record, session.actor(), change);
  stop_at(result.failure);
  const std::string_view was = name_of(result.was);
  if (!options.json) return print({change.id, " was ", was, " and is now ", becomes});
  std::puts(formats::JsonObject{}
                .text("id", change.id)
                .text("was", was)
                .text("now", becomes)
                .str()
                .c_str());
}

// All of the file is read before anything changes, so a mistake in it changes nothing.
std::vector<Intervention> read_decisions(const std::string& file, const policy::Rules& rules) {
  std::vector<Intervention> findings;
  std::map<std::string, std::size_t> places;
  std::size_t number = 0;
  try {
    const std::string bytes = formats::read_file(file == "-" ? "/dev/stdin" : file);
    for (std::string_view rest = formats::checked_text(bytes); !rest.empty();) {
      ++number;
      const std::string_view line = take_until(rest, '\n');
      if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
      Intervention finding = admin::read_decision(rules, line);
      const auto [place, is_new] = places.emplace(finding.id, findings.size());
      if (is_new) {
        findings.push_back(std::move(finding));
      } else if (findings[place->second].kind != finding.kind ||
                 findings[place->second].result != finding.result) {
        throw api::BadField("id", "an earlier line says something else of this record");
      }
    }
  } catch (const api::BadField& error) {
    throw Exit(exit_usage,
               printable(concat({file, ":", std::to_string(number), ": ", error.what()})));
  } catch (const std::invalid_argument& error) {
    throw Exit(exit_usage, concat({file, ":", error.what()}));
  } catch (const std::runtime_error& error) {
    throw Exit(exit_usage, error.what());
  }
  return findings;
}

// `verb` is "resolved" or "erased". Returns how many were left as they were.
std::size_t change_many(const KeysOptions& options, KeysSession& session,
                        std::vector<Intervention> changes, std::string_view verb) {
  for (Intervention& change : changes) change.dry_run = options.dry_run;
  // Do not log each change: the report and the audit trail already have it.
  log::set_level(log::Level::error);
  const auto results =
      await<std::vector<Resolution>>(admin::resolve_all, session.actor(), std::move(changes));
  const auto count = [&](std::string_view status) {
    return static_cast<std::size_t>(std::ranges::count(results, status, &Resolution::status));
  };
  if (options.json) {
    std::puts(to_json(results).c_str());
  } else {
    for (const Resolution& one : results) {
      if (one.result.failure) print({one.id, " ", one.status(), ": ", one.result.failure->detail});
    }
    print({std::to_string(count("resolved")), options.dry_run ? " would be " : " ", verb, ", ",
           std::to_string(count("unchanged")), " unchanged"});
  }
  if (count("failed") > 0) {
    throw Exit(exit_try_later, concat({"the store failed for ", std::to_string(count("failed")),
                                       " records; run this again"}));
  }
  return static_cast<std::size_t>(std::ranges::count_if(results, [](const Resolution& one) {
    return one.result.failure && one.result.failure->kind != admin::Failure::Kind::not_found;
  }));
}

// A caller's digest depends on how the route tells callers apart.
std::vector<Digest> callers_named(const admin::KeyQuery& known_as, KeysSession& session) {
  std::vector<Digest> callers;
  const auto add = [&](const policy::Rules& rules, const policy::Route& route, bool is_of_0_1) {
    const std::optional<Digest> caller =
        is_of_0_1 ? identity::release_0_1::caller_with_values(route.caller, known_as.caller)
                  : identity::caller_with_values(rules, route, known_as.caller).identity.caller;
    if (caller) callers.push_back(*caller);
  };
  for (const policy::Route& route : session.rules().routes) {
    if (known_as.route.empty() || route.name == known_as.route) add(session.rules(), route, false);
  }
  if (const history::View* view = session.former_configs()) {
    for (const history::FormerRoute& former :
         known_as.route.empty() ? view->changed_routes() : view->routes_behind(known_as.route)) {
      add(former.rules(), *former.route, former.derivation() == history::Derivation::release_0_1);
    }
  }
  if (callers.empty())
    throw api::BadField("caller", "needs --config with a route that tells callers apart");
  return callers;
}

}  // namespace

void release_key(const KeysOptions& options) {
  KeysSession session{options};
  change_one(
      options, session,
      {.kind = Intervention::Kind::release, .id = session.chosen_id(), .force = options.force},
      "released");
}

void mark_key_done(const KeysOptions& options) {
  formats::JsonObject given;
  const auto add_json = [&](std::string_view flag, const std::optional<std::string>& text) {
    if (!text) return;
    if (!api::is_json(*text)) throw api::BadField(flag, "is not JSON");
    given.json(flag, *text);
  };
  add_json("answer", options.answer);
  add_json("result", options.result);
  const std::string text = given.str();
  const api::JsonBody body{text};

  KeysSession session{options};
  const std::string id = session.chosen_id();
  admin::check_fits_record(session.rules(), id, body);
  Intervention done = recovery::read_done(id, body);
  if (options.keep_for) done.keep_for = duration_flag("--keep-for", *options.keep_for);
  change_one(options, session, std::move(done), "done");
}

void resolve_keys(const KeysOptions& options) {
  KeysSession session{options};
  change_many(options, session, read_decisions(options.file, session.rules()), "resolved");
}

void erase_keys(const KeysOptions& options) {
  KeysSession session{options};
  const admin::KeyQuery& known_as = options.known_as;
  const bool names_one = !options.id.empty() || !known_as.key.empty();
  if (names_one == (!options.label.empty() || (known_as.key.empty() && !known_as.caller.empty()))) {
    throw Exit(exit_usage, "give a record id or --key; or --label or --caller");
  }
  std::vector<Intervention> changes;
  std::size_t unsearchable = 0;
  if (names_one) {
    changes.push_back({.kind = Intervention::Kind::erase, .id = session.chosen_id()});
  } else {
    admin::ListQuery query =
        admin::parse_list_query("", known_as.route.empty() ? known_as.group : known_as.route,
                                options.label, session.former_configs());
    if (!known_as.caller.empty()) query.callers = callers_named(known_as, session);
    session.list(std::move(query), SIZE_MAX, [&](const admin::Listing& batch) {
      unsearchable += batch.unsearchable;
      for (const admin::RecordView& view : batch.records)
        changes.push_back({.kind = Intervention::Kind::erase, .id = view.id});
    });
  }
  if (change_many(options, session, std::move(changes), "erased") > 0)
    throw Exit(exit_failure, "not all were erased");
  if (unsearchable > 0) {
    throw Exit(exit_failure,
               concat({"passed over ", std::to_string(unsearchable),
                       " records whose labels need a key that --config does not give"}));
  }
}

}  // namespace onceguard::cli
