#include "admin/record_json.hpp"

#include "admin/utc.hpp"
#include "base/crypto.hpp"
#include "base/text.hpp"

namespace onceguard::admin {
namespace {

void add_bytes(JsonObject& object, std::string_view name, std::string_view bytes) {
  if (is_utf8(bytes)) {
    object.text(name, bytes);
  } else {
    object.text(concat({name, "_hex"}), to_hex(bytes));
  }
}

std::string answer_json(const http::Answer& answer) {
  std::vector<std::string> headers;
  headers.reserve(answer.headers.size());
  for (const auto& [name, value] : answer.headers) {
    headers.push_back(json_array({json_string(name), json_string(value)}));
  }
  JsonObject object;
  object.number("status", answer.status).json("headers", json_array(headers));
  add_bytes(object, "body", answer.body);
  return object.str();
}

}  // namespace

void add_result(JsonObject& object, std::string_view result) {
  if (is_json(result)) {
    object.json("result", result);
  } else {
    add_bytes(object, "result", result);
  }
}

std::string to_json(const RecordView& view, const Names& names) {
  const auto now = std::chrono::system_clock::now();
  JsonObject object;
  object.text("id", view.id)
      .text("state", name_of(view.standing))
      .text("route", names.of(view.id_prefix()))
      .text("revision", view.revision)
      .number("expires_in_ms", view.time_left.count());
  if (const auto& record = view.record) {
    object.number("attempt", record->attempt).text("written_at", format_utc(now - view.age()));
    if (record->result_size) object.number("result_size", *record->result_size);
  }
  if (const auto answer = view.answer()) {
    object.json("answer", answer_json(*answer));
  } else if (view.result) {
    add_result(object, *view.result);
  }
  return object.str();
}

std::string to_json(const Listing& listing, const Names& names) {
  std::vector<std::string> records;
  records.reserve(listing.records.size());
  for (const RecordView& view : listing.records) records.push_back(to_json(view, names));
  return JsonObject{}
      .json("records", json_array(records))
      .json("next", listing.next.empty() ? "null" : json_string(listing.next))
      .str();
}

}  // namespace onceguard::admin
