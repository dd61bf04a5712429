#include "admin/listener/handlers.hpp"

#include "admin/record_json.hpp"
#include "formats/json_writer.hpp"

namespace onceguard::admin::handlers {

void held(Context& context, const api::Call& call) {
  const std::string known = api::Query{call.request.target, {"version"}}.text("version");
  HeldRecords& held = context.record_counter.held();
  for (telemetry::Metrics* metrics : {&context.gateway.metrics, &context.gateway.group_metrics}) {
    for (const std::string& id : metrics->take_unknown_ids()) held.suspect(id);
  }
  held.watch(context.gateway.rules());

  const std::string version = std::to_string(held.version());
  formats::JsonObject object;
  object.text("version", version).flag("complete", held.is_complete()).flag("full", held.is_full());
  if (!held.error().empty()) object.text("error", held.error());
  if (version != known) {
    const Names names = context.names();
    std::vector<std::string> records;
    for (const RecordView& view : held.records()) records.push_back(to_json(view, names));
    object.json("records", formats::json_array(records));
  }
  call.respond(api::json_answer(200, object.str()));
}

}  // namespace onceguard::admin::handlers
