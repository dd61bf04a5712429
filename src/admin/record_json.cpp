#include "admin/record_json.hpp"

#include "api/groups.hpp"
#include "base/utc.hpp"
#include "core/owner.hpp"
#include "recovery/labels_json.hpp"
#include "recovery/rpc_answers.hpp"

namespace onceguard::admin {
namespace {

std::string pairs_json(const std::vector<std::pair<std::string, std::string>>& fields) {
  std::vector<std::string> pairs;
  pairs.reserve(fields.size());
  for (const auto& [name, value] : fields)
    pairs.push_back(formats::json_array({formats::json_string(name), formats::json_string(value)}));
  return formats::json_array(pairs);
}

std::string answer_json(const http::Answer& answer) {
  formats::JsonObject object;
  object.number("status", answer.status).json("headers", pairs_json(answer.headers));
  object.bytes("body", answer.body);
  if (!answer.trailers.empty()) object.json("trailers", pairs_json(answer.trailers));
  return object.str();
}

std::string views_json(const std::vector<RecordView>& views, const Names& names) {
  std::vector<std::string> elements;
  elements.reserve(views.size());
  for (const RecordView& view : views) elements.push_back(to_json(view, names));
  return formats::json_array(elements);
}

}  // namespace

std::string to_json(const RecordView& view, const Names& names,
                    const std::vector<RecordView>& steps) {
  const auto now = std::chrono::system_clock::now();
  formats::JsonObject object;
  object.text("id", view.id)
      .text("state", name_of(view.status))
      .text("route", names.of(view.id_prefix()))
      .text("revision", view.revision)
      .number("expires_in_ms", view.time_left.count());
  if (const auto& record = view.record) {
    object.number("attempt", record->attempt).text("written_at", format_utc(now - view.age()));
    object.text("attempt_id", core::attempt_id_of(view.id, record->owner))
        .number("window_ms", record->window.count());
    object.json("labels", view.labels ? recovery::labels_json(*view.labels) : "null");
    if (record->ask_scope) object.flag(view.has_steps() ? "has_steps" : "asks", true);
    if (record->result_size) object.number("result_size", *record->result_size);
  }
  if (!steps.empty()) object.json("steps", views_json(steps, names));
  if (!view.why_no_result().empty()) object.text("no_result", view.why_no_result());
  if (const auto answer = view.answer()) {
    object.json("answer", answer_json(*answer));
    if (const auto grpc = recovery::grpc_answer_json(*answer)) object.json("grpc", *grpc);
    if (const auto result = recovery::tool_result_json(*answer))
      object.json("tool_result", *result);
  } else if (view.result) {
    api::add_result(object, *view.result);
  }
  return object.str();
}

std::string to_json(const Listing& listing, const Names& names) {
  return formats::JsonObject{}
      .json("records", views_json(listing.records, names))
      .json("next", listing.next.empty() ? "null" : formats::json_string(listing.next))
      .str();
}

}  // namespace onceguard::admin
