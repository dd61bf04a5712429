#include "recovery/audit.hpp"

#include <algorithm>
#include <utility>

#include "api/json_body.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/utc.hpp"
#include "formats/json_writer.hpp"
#include "recovery/gather.hpp"

namespace onceguard::recovery {
namespace {

using core::Command;
using core::Reply;

// A counter numbers the entries, so that they are read in order and without a scan.
constexpr std::string_view counter_key = "~audit";

// How many entries are read at once, and for one page.
constexpr std::uint64_t history_step_effort = 100;
constexpr std::uint64_t page_effort = 2000;

std::string key_of(std::uint64_t number) {
  return concat({counter_key, ":", std::to_string(number)});
}

class Reader : public std::enable_shared_from_this<Reader> {
 public:
  Reader(core::Store& store, AuditQuery query, std::function<void(AuditPage)> callback)
      : store_(store), query_(std::move(query)), callback_(std::move(callback)) {}

  void start() {
    const auto cursor = parse_integer<std::uint64_t>(query_.cursor);
    if (cursor) return read_from(*cursor);
    if (!query_.cursor.empty()) return callback_({bad_cursor()});
    store_.submit({.kind = Command::Kind::read, .key = std::string{counter_key}},
                  [self = shared_from_this()](const Reply& reply) {
                    if (reply.failed()) return self->callback_({store_failure(reply.error)});
                    self->read_from(parse_integer<std::uint64_t>(reply.value).value_or(0));
                  });
  }

 private:
  void read_from(std::uint64_t newest) {
    next_ = newest;
    const auto read = [&store = store_, newest](std::size_t index, core::Store::Callback callback) {
      store.submit({.kind = Command::Kind::read, .key = key_of(newest - index)},
                   std::move(callback));
    };
    gather<Reply>(std::min(newest, history_step_effort), read,
                  std::bind_front(&Reader::on_step, shared_from_this()));
  }

  void on_step(std::vector<Reply> replies) {
    for (Reply& reply : replies) {
      if (reply.failed()) return callback_({store_failure(reply.error)});
      if (page_.entries.size() == query_.limit) break;
      --next_;
      ++effort_;
      found_any_ = found_any_ || !reply.value.empty();
      if (is_wanted(reply.value)) page_.entries.push_back(std::move(reply.value));
    }
    if (next_ > 0 && page_.entries.size() < query_.limit && effort_ < page_effort)
      return read_from(next_);
    // If a whole batch has expired, all older entries have too, so there is no next page.
    if (next_ > 0 && found_any_) page_.next = std::to_string(next_);
    callback_(std::move(page_));
  }

  bool is_wanted(std::string_view entry) const {
    try {
      const auto record = api::JsonBody{entry}.text("record");
      return query_.record.empty() || record == query_.record;
    } catch (const api::BadField&) {
      return false;
    }
  }

  core::Store& store_;
  AuditQuery query_;
  std::function<void(AuditPage)> callback_;
  AuditPage page_;
  std::uint64_t next_ = 0;
  std::uint64_t effort_ = 0;
  bool found_any_ = false;
};

}  // namespace

std::string checked_reason(std::string reason) {
  if (reason.size() > Actor::longest_reason)
    throw api::BadField("reason", "must be at most 1000 bytes");
  return reason;
}

std::string checked_decision_id(std::string id) {
  constexpr std::size_t longest_id = 64;
  if (id.size() > longest_id) throw api::BadField("decision_id", "must be at most 64 bytes");
  return id;
}

void audit(const Actor& actor, std::string_view action, std::string_view record, Task then) {
  formats::JsonObject object;
  object.text("at", format_utc(std::chrono::system_clock::now()))
      .text("by", actor.name)
      .text("action", action);
  object.text("record", record).text("reason", actor.reason);
  if (!actor.decision_id.empty()) object.text("decision_id", actor.decision_id);
  const std::string entry = object.str();

  const auto on_written = [entry, then = std::move(then)](const Reply& reply) {
    if (reply.status != Reply::Status::applied) {
      log::error("cannot write to the audit trail", {{"entry", entry}, {"cause", reply.error}});
    }
    then();
  };
  auto on_numbered = [&store = actor.store, retention = actor.rules->audit_retention, entry,
                      on_written](const Reply& reply) {
    if (reply.failed()) return on_written(reply);
    store.submit({.kind = Command::Kind::insert,
                  .key = key_of(static_cast<std::uint64_t>(reply.number)),
                  .value = entry,
                  .ttl = retention},
                 on_written);
  };
  actor.store.submit(
      {.kind = Command::Kind::increment, .key = std::string{counter_key}, .ttl = longest_duration},
      std::move(on_numbered));
}

void read_audit(core::Store& store, AuditQuery query, std::function<void(AuditPage)> callback) {
  std::make_shared<Reader>(store, std::move(query), std::move(callback))->start();
}

std::string to_json(const AuditPage& page) {
  return formats::JsonObject{}
      .json("entries", formats::json_array(page.entries))
      .json("next", page.next.empty() ? "null" : formats::json_string(page.next))
      .str();
}

}  // namespace onceguard::recovery
