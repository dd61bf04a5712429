#include "guard/sessions.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "base/varint.hpp"
#include "core/snapshot.hpp"
#include "formats/json_parts.hpp"
#include "formats/mcp.hpp"

// A list is its entries, newest first. docs/internals/identity-format.md gives the bytes.
namespace onceguard::guard {
namespace {

constexpr std::size_t most_listed_calls = 32;
constexpr int most_tries_to_list = 8;

// Servers take "7" and 7 for the same id.
Digest hash_of_call_id(std::string_view id) {
  return Hasher{}.add(formats::json_text(id).value_or(std::string{id})).finish();
}

}  // namespace

SessionCalls::SessionCalls(core::Store& store, const policy::Rules& rules,
                           const policy::Route& route, http::Headers request_headers)
    : store_(&store),
      ttl_(std::max<Duration>(route.timeout + route.linger, std::chrono::hours{1})),
      may_fall_back_(route.on_store_down == policy::OnStoreDown::local) {
  // The key has no route in it, since each tool of a server may have its own.
  if (const auto session = http::find_header(request_headers, formats::mcp_session_header))
    key_ = concat({"~", core::KeySpace{rules.namespace_name, "session"}.record_id("", *session)});
}

void SessionCalls::add(std::string_view call_id, std::string_view record_id, Task then) const {
  if (key_.empty()) return then();
  std::string entry;
  append_sized(entry, concat({bytes_of(hash_of_call_id(call_id)), record_id}));
  add_to({}, std::move(entry), most_tries_to_list, std::move(then));
}

void SessionCalls::add_to(std::string list, std::string entry, int tries_left, Task then) const {
  std::string_view dropped = list;
  for (std::size_t kept = 1; kept < most_listed_calls && take_sized(dropped);) ++kept;
  core::Command command{
      .kind = list.empty() ? core::Command::Kind::insert : core::Command::Kind::swap,
      .key = key_,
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

void SessionCalls::are_reached_by(const identity::Interruption& interruption,
                                  std::function<void(bool)> callback) const {
  // Each client numbers its own calls, so without a session the id may be that of anyone's call.
  if (key_.empty()) return callback(true);
  store_->submit(reading(key_), [self = *this, id = interruption.call_id,
                                 callback = std::move(callback)](core::Reply reply) {
    if (reply.failed()) return callback(true);
    if (id.empty()) return self.any_is_running(std::move(reply.value), callback);
    const Digest wanted = hash_of_call_id(id);
    std::string_view rest = reply.value;
    while (const auto entry = take_sized(rest)) {
      if (entry->starts_with(bytes_of(wanted))) return callback(true);
    }
    callback(false);
  });
}

void SessionCalls::any_is_running(std::string list, std::function<void(bool)> callback) const {
  std::string_view rest = list;
  const std::string_view entry = take_sized(rest).value_or("");
  if (entry.size() <= sizeof(Digest)) return callback(false);
  store_->submit(reading(std::string{entry.substr(sizeof(Digest))}),
                 [self = *this, rest = std::string{rest},
                  callback = std::move(callback)](const core::Reply& reply) {
                   if (reply.failed() || core::read_snapshot(reply.value, reply.time_left).status ==
                                             core::Status::running)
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
