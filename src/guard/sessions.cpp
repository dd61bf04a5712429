#include "guard/sessions.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "base/varint.hpp"
#include "core/snapshot.hpp"
#include "formats/json_parts.hpp"
#include "formats/mcp.hpp"

// A list is its record ids, newest first. docs/internals/identity-format.md gives the bytes.
namespace onceguard::guard {
namespace {

constexpr std::size_t most_listed_calls = 32;
// Each lost try has put another call on the list.
constexpr int most_tries_to_list = most_listed_calls + 1;

}  // namespace

SessionCalls::SessionCalls(core::Store& store, const policy::Rules& rules,
                           const policy::Route& route, http::Headers request_headers,
                           std::string_view call_id)
    : store_(&store),
      ttl_(std::max<Duration>(route.timeout + route.linger, std::chrono::hours{1})),
      may_fall_back_(route.on_store_down == policy::OnStoreDown::local) {
  const auto session = http::find_header(request_headers, formats::mcp_session_header);
  if (!session) return;
  // The keys have no route in them, since each tool of a server may have its own.
  const core::KeySpace space{rules.namespace_name, "session"};
  list_key_ = concat({"~", space.record_id("", *session)});
  if (call_id.empty()) return;
  // Servers take "7" and 7 for the same id.
  const std::string id = formats::json_text(call_id).value_or(std::string{call_id});
  mark_key_ = concat({"~", space.record_id(concat({"#", id}), *session)});
}

void SessionCalls::add(std::string_view record_id, Task then) const {
  if (list_key_.empty()) return then();
  std::string entry;
  append_sized(entry, record_id);
  store_->submit({.kind = core::Command::Kind::insert,
                  .key = mark_key_,
                  .value = "1",
                  .ttl = ttl_,
                  .may_fall_back = may_fall_back_},
                 [self = *this, entry, then = std::move(then)](const core::Reply& reply) {
                   reply.failed() ? then() : self.add_to({}, entry, most_tries_to_list, then);
                 });
}

void SessionCalls::add_to(std::string list, std::string entry, int tries_left, Task then) const {
  std::string_view dropped = list;
  for (std::size_t kept = 1; kept < most_listed_calls && take_sized(dropped);) ++kept;
  core::Command command{
      .kind = list.empty() ? core::Command::Kind::insert : core::Command::Kind::swap,
      .key = list_key_,
      .value = entry + list.substr(0, list.size() - dropped.size()),
      .ttl = ttl_,
      .may_fall_back = may_fall_back_};
  command.expected = std::move(list);
  store_->submit(std::move(command), [self = *this, entry = std::move(entry), tries_left,
                                      then = std::move(then)](core::Reply reply) {
    if (reply.status != core::Reply::Status::found || tries_left == 1) return then();
    self.add_to(std::move(reply.value), entry, tries_left - 1, then);
  });
}

void SessionCalls::are_reached(std::function<void(bool)> callback) const {
  // Each client numbers its own calls, so without a session the id may be that of anyone's call.
  if (list_key_.empty()) return callback(true);
  store_->submit(reading(mark_key_.empty() ? list_key_ : mark_key_),
                 [self = *this, callback = std::move(callback)](const core::Reply& reply) {
                   if (reply.failed()) return callback(true);
                   if (!self.mark_key_.empty()) return callback(!reply.value.empty());
                   self.any_is_running(reply.value, callback);
                 });
}

void SessionCalls::any_is_running(std::string_view list, std::function<void(bool)> callback) const {
  std::string_view rest = list;
  const std::string_view record_id = take_sized(rest).value_or("");
  if (record_id.empty()) return callback(false);
  store_->submit(
      reading(std::string{record_id}), [self = *this, rest = std::string{rest},
                                        callback = std::move(callback)](const core::Reply& reply) {
        if (reply.failed() ||
            core::read_snapshot(reply.value, reply.time_left).status == core::Status::running)
          return callback(true);
        self.any_is_running(rest, callback);
      });
}

core::Command SessionCalls::reading(std::string key) const {
  return {
      .kind = core::Command::Kind::read, .key = std::move(key), .may_fall_back = may_fall_back_};
}

http::Answer answer_in_place_of_server(const identity::Interruption& interruption) {
  if (interruption.call_id.empty()) return {405, {{"Allow", "GET, POST"}}};
  return {202};
}

}  // namespace onceguard::guard
