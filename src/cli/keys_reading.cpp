#include <cstdio>

#include "admin/record_json.hpp"
#include "api/json_body.hpp"
#include "base/text.hpp"
#include "base/utc.hpp"
#include "cli/keys_session.hpp"
#include "cli/keys_steps.hpp"
#include "cli/list_printer.hpp"
#include "core/owner.hpp"
#include "recovery/rpc_answers.hpp"

namespace onceguard::cli {
namespace {

using admin::RecordView;

std::size_t limit_of(const KeysOptions& options) {
  return options.limit == 0 ? SIZE_MAX : options.limit;
}

std::string attempt_of(const RecordView& view) {
  return view.record ? std::to_string(view.record->attempt) : "-";
}

std::string labels_of(const RecordView& view) {
  if (!view.labels) return "(encrypted)";
  std::string text;
  for (const auto& label : *view.labels)
    append(text, {text.empty() ? "" : " ", label.first, ":", label.second});
  return text;
}

std::string shortened(std::string_view stored) {
  constexpr std::size_t most_shown = 2000;
  if (stored.size() <= most_shown) return std::string{stored};
  return concat({std::to_string(stored.size()), " bytes; --json shows them"});
}

Table table_of(const admin::Listing& listing, const admin::Names& names) {
  Table table{{"ID", "STATE", "ROUTE", "ATTEMPT", "AGE", "EXPIRES IN", ""}};
  for (const RecordView& view : listing.records) {
    table.push_back({view.id, std::string{name_of(view.status)}, names.of(view.id_prefix()),
                     attempt_of(view), view.record ? roughly(view.age()) : "-",
                     roughly(view.time_left), labels_of(view)});
    if (!table.back().back().empty()) table.front().back() = "LABELS";
  }
  return table;
}

Table table_of(const recovery::AuditPage& page) {
  Table table{{"AT", "BY", "ACTION", "RECORD", "REASON"}};
  for (const std::string& text : page.entries) {
    const api::JsonBody entry{text};
    table.emplace_back();
    for (const char* field : {"at", "by", "action", "record", "reason"})
      table.back().push_back(entry.text(field).value_or(""));
  }
  return table;
}

}  // namespace

void list_keys(const KeysOptions& options) {
  KeysSession session{options};
  admin::ListQuery query = admin::parse_list_query(options.state, options.known_as.route,
                                                   options.label, session.former_configs());
  query.call = admin::parse_call(options.call);
  query.cursor = options.cursor;
  const admin::Names names = session.names();
  ListPrinter printer{"records", options.json};
  std::size_t unsearchable = 0;
  std::string next;
  session.list(std::move(query), limit_of(options), [&](const admin::Listing& batch) {
    unsearchable += batch.unsearchable;
    next = batch.next;
    if (!options.json) return printer.add_rows(table_of(batch, names));
    for (const RecordView& view : batch.records) printer.add_json(to_json(view, names));
  });
  printer.end(next, session.printable_url());
  if (unsearchable > 0) {
    note({"passed over ", std::to_string(unsearchable),
          " records whose labels need a key that --config does not give"});
  }
}

void show_key(const KeysOptions& options) {
  KeysSession session{options};
  const std::string id = session.chosen_id();
  const auto found = await<admin::RecordResult>(admin::read_record, session.actor(), id);
  if (found.failure && found.failure->kind == admin::Failure::Kind::not_found && !options.json)
    print_steps(find_steps(session, id, nullptr));
  stop_at(found.failure);
  const RecordView& view = found.view;
  const std::vector<RecordView> steps = find_steps(session, id, &view);
  const admin::Names names = session.names();
  if (options.json) {
    std::puts(to_json(view, names, steps).c_str());
    return;
  }
  Table table{{"id", view.id},
              {"state", std::string{name_of(view.status)}},
              {"route", names.of(view.id_prefix())},
              {"revision", view.revision},
              {"attempt", attempt_of(view)}};
  if (view.record) {
    table.push_back({"attempt id", core::attempt_id_of(view.id, view.record->owner)});
    table.push_back({"written", format_utc(std::chrono::system_clock::now() - view.age())});
  }
  table.push_back({"expires in", roughly(view.time_left)});
  if (const std::string labels = labels_of(view); !labels.empty())
    table.push_back({"labels", labels});
  if (const auto answer = view.answer()) {
    if (const auto grpc = recovery::grpc_answer_json(*answer)) {
      table.push_back({"grpc", shortened(*grpc)});
    } else if (const auto result = recovery::tool_result_json(*answer)) {
      table.push_back({"tool result", shortened(*result)});
    } else {
      table.push_back({"status", std::to_string(answer->status)});
      table.push_back({"body", shortened(answer->body)});
    }
  } else if (view.result && !view.result->empty()) {
    table.push_back({"result", shortened(*view.result)});
  } else if (!view.why_no_result().empty()) {
    table.push_back({"no result", std::string{view.why_no_result()}});
  }
  print_table(std::move(table));
  print_steps(steps);
}

void show_history(const KeysOptions& options) {
  KeysSession session{options};
  const bool is_of_one = !options.id.empty() || !options.known_as.key.empty();
  recovery::AuditQuery query{is_of_one ? session.chosen_id() : "", options.cursor};
  core::Store& store = session.actor().store;
  ListPrinter printer{"entries", options.json};
  query.limit = limit_of(options);
  do {
    const auto page = await<recovery::AuditPage>(recovery::read_audit, store, query);
    stop_at(page.failure);
    if (options.json) {
      for (const std::string& entry : page.entries) printer.add_json(entry);
    } else {
      printer.add_rows(table_of(page));
    }
    query.limit -= page.entries.size();
    query.cursor = page.next;
  } while (!query.cursor.empty() && query.limit > 0);
  printer.end(query.cursor, session.printable_url());
}

}  // namespace onceguard::cli
