#include <algorithm>
#include <cstdio>
#include <map>

#include "admin/resolving.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/exit_status.hpp"
#include "cli/keys_session.hpp"
#include "cli/list_printer.hpp"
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

// Carries out changes in batches, and reports on each batch as it ends.
class BulkChange {
 public:
  BulkChange(const KeysOptions& options, KeysSession& session)
      : options_(options), session_(session), printer_("results", options.json) {
    // Do not log each change: the report and the audit trail already have it.
    log::set_level(log::Level::error);
  }

  void apply(std::vector<Intervention> changes) {
    for (Intervention& change : changes) change.dry_run = options_.dry_run;
    const auto results =
        await<std::vector<Resolution>>(admin::resolve_all, session_.actor(), std::move(changes));
    for (const Resolution& one : results) {
      const auto& failure = one.result.failure;
      ++counts_[one.status()];
      if (failure && failure->kind != admin::Failure::Kind::not_found) ++left_;
      if (options_.json) {
        printer_.add_json(to_json(one));
      } else if (failure) {
        print({one.id, " ", one.status(), ": ", failure->detail});
      }
    }
  }

  // `verb` is "resolved" or "erased". Returns how many records were left as they were.
  std::size_t end(std::string_view verb) {
    const auto count = [this](std::string_view status) { return std::to_string(counts_[status]); };
    if (options_.json) {
      printer_.end_json();
    } else {
      print({count("resolved"), options_.dry_run ? " would be " : " ", verb, ", ",
             count("unchanged"), " unchanged"});
    }
    if (counts_["failed"] > 0) {
      throw Exit(exit_try_later,
                 concat({"the store failed for ", count("failed"), " records; run this again"}));
    }
    return left_;
  }

 private:
  const KeysOptions& options_;
  KeysSession& session_;
  ListPrinter printer_;
  // By Resolution::status().
  std::map<std::string_view, std::size_t> counts_;
  std::size_t left_ = 0;
};

// A caller's digest depends on how the route tells callers apart.
std::vector<Digest> callers_named(const admin::KeyQuery& known_as, KeysSession& session) {
  std::vector<Digest> callers;
  const auto add = [&](const policy::Rules& rules, const policy::Route& route, bool is_of_0_1) {
    const std::optional<Digest> caller =
        is_of_0_1 ? identity::release_0_1::caller_with_values(route.caller, known_as.caller)
                  : identity::caller_with_values(rules, route, known_as.caller).whole;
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
  BulkChange resolving{options, session};
  resolving.apply(read_decisions(options.file, session.rules()));
  resolving.end("resolved");
}

void erase_keys(const KeysOptions& options) {
  KeysSession session{options};
  const admin::KeyQuery& known_as = options.known_as;
  const bool names_one = !options.id.empty() || !known_as.key.empty();
  if (names_one == (!options.label.empty() || (known_as.key.empty() && !known_as.caller.empty()))) {
    throw Exit(exit_usage, "give a record id or --key; or --label or --caller");
  }
  BulkChange erasing{options, session};
  std::size_t unsearchable = 0;
  if (names_one) {
    erasing.apply({{.kind = Intervention::Kind::erase, .id = session.chosen_id()}});
  } else {
    admin::ListQuery query =
        admin::parse_list_query("", known_as.route.empty() ? known_as.group : known_as.route,
                                options.label, session.former_configs());
    if (!known_as.caller.empty()) query.callers = callers_named(known_as, session);
    session.list(std::move(query), SIZE_MAX, [&](const admin::Listing& batch) {
      unsearchable += batch.unsearchable;
      std::vector<Intervention> changes;
      changes.reserve(batch.records.size());
      for (const admin::RecordView& view : batch.records)
        changes.push_back({.kind = Intervention::Kind::erase, .id = view.id});
      erasing.apply(std::move(changes));
    });
  }
  if (erasing.end("erased") > 0) throw Exit(exit_failure, "not all were erased");
  if (unsearchable > 0) {
    throw Exit(exit_failure,
               concat({"passed over ", std::to_string(unsearchable),
                       " records whose labels need a key that --config does not give"}));
  }
}

}  // namespace onceguard::cli
