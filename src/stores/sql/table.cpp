#include "stores/sql/table.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "stores/sql/stored.hpp"

namespace onceguard::stores::sql {
namespace {

using Kind = core::Command::Kind;

constexpr std::size_t expired_rows_per_step = 1000;
constexpr std::string_view columns = " (record_key, value, expires_at) ";
// If the wait for locks took longer than this, an inserted row is written again, so that the wait
// does not shorten its life.
constexpr Instant oldest_offer_ms = 100;

Instant instant_of(const std::string& text) {
  const auto instant = parse_integer<Instant>(text);
  if (!instant) throw Failure(Failure::Kind::refused, "the database sent a time that is no number");
  return *instant;
}

}  // namespace

struct Table::Slot {
  Stored stored;
  // The key's first step, if that is an insert. Its row is "offered": sent in the first round trip.
  const Step* offer = nullptr;
  bool may_change = false;
  bool changed = false;

  bool holds_what_was_offered() const {
    if (offer != nullptr) return stored.value == offer->command.value;
    return may_change && stored.value.empty() && stored.expires_at == 0;
  }
};

struct Table::Snapshot {
  // Sorted, so that all transactions lock keys in one order and none can deadlock.
  std::map<std::string_view, Slot> slots;
  Instant now = 0;
  bool in_transaction = false;
};

void Table::ensure_schema(const Task& before_making) {
  std::vector<Row> mark = connection_.query(dialect_.read_schema_mark);
  if (mark.empty()) {
    before_making();
    // Whoever loses a race to create it fails, connects again and finds it.
    connection_.query(dialect_.create_table);
    mark = connection_.query(dialect_.read_schema_mark);
  }
  const std::string found = mark.empty() ? "" : mark.front().at(0);
  if (found == schema_mark) return;
  throw Failure(Failure::Kind::refused,
                found.starts_with("onceguard schema ")
                    ? concat({"the table ", dialect_.table, " has ", found,
                              ", and this onceguard knows only ", schema_mark})
                    : concat({"the table ", dialect_.table,
                              " is not onceguard's: its comment is not '", schema_mark, "'"}));
}

// Takes two round trips, and only the second commits. So if the connection fails in the first,
// every command is known not to have run.
void Table::run(std::span<Step> steps, const Task& before_commit) {
  Snapshot snapshot = lock_and_read(steps, true);
  if (!find_taken_offers(snapshot)) {
    connection_.query("ROLLBACK");
    snapshot = lock_and_read(steps, false);
  }
  for (Step& step : steps) {
    Slot& slot = snapshot.slots[step.command.key];
    if (&step == slot.offer) {
      step.reply.status = core::Reply::Status::applied;
      step.writes = true;
    } else {
      step.writes = apply(step.command, snapshot.now, slot.stored, step.reply);
      slot.changed |= step.writes;
    }
  }
  std::string changed_rows;
  for (const auto& [key, slot] : snapshot.slots) {
    if (!slot.changed) continue;
    append_row(changed_rows, key, slot.stored.value, std::to_string(slot.stored.expires_at));
  }
  if (std::ranges::any_of(steps, &Step::writes)) {
    before_commit();
    commit(changed_rows);
  } else if (snapshot.in_transaction) {
    connection_.query("ROLLBACK");
  }
}

// Keeps only the offered rows that the server inserted. The server reports how many it inserted,
// but not which. If exactly that many keys hold the offered value, those are the ones. Returns
// false if more do, which means that a key already had the same value.
bool Table::find_taken_offers(Snapshot& snapshot) const {
  std::size_t matches = 0;
  bool any_offer_matches = false;
  for (auto& [key, slot] : snapshot.slots) {
    if (!slot.holds_what_was_offered()) {
      slot.offer = nullptr;
      continue;
    }
    ++matches;
    if (slot.offer == nullptr) continue;
    any_offer_matches = true;
    const Instant offered_at = slot.stored.expires_at - slot.offer->command.ttl.count();
    if (snapshot.now - offered_at > oldest_offer_ms) slot = {};
  }
  return !any_offer_matches || matches == connection_.rows_written();
}

Table::Snapshot Table::lock_and_read(std::span<const Step> steps, bool with_offers) {
  Snapshot snapshot;
  for (const Step& step : steps) {
    const core::Command& command = step.command;
    if (command.kind == Kind::clock) continue;
    if (command.key.size() > longest_key) {
      throw Failure(Failure::Kind::refused, "the key is too long for the table");
    }
    const auto [place, is_first] = snapshot.slots.try_emplace(command.key);
    place->second.may_change |= command.kind != Kind::read;
    if (with_offers && is_first && command.kind == Kind::insert && !command.value.empty()) {
      place->second.offer = &step;
    }
  }
  // Only a row can be locked, so an absent key needs one. An insert sends its own row, which saves
  // a second write. Any other command sends an empty row that has already expired.
  std::string rows_if_absent;
  std::string keys;
  std::optional<std::string_view> offered_key;
  for (const auto& [key, slot] : snapshot.slots) {
    if (slot.offer != nullptr) {
      offered_key = key;
      const core::Command& insert = slot.offer->command;
      append_row(rows_if_absent, key, insert.value,
                 concat({dialect_.before_lifetime, std::to_string(insert.ttl.count())}));
    } else if (slot.may_change) {
      append_row(rows_if_absent, key, "", "0");
    }
    append_to_list(keys, key);
  }
  // If the server counts locked rows as written, repeating a key makes the count too high, so that
  // it is not trusted.
  if (offered_key && dialect_.may_count_locked_rows)
    append_row(rows_if_absent, *offered_key, "", "0");
  std::string statements;
  snapshot.in_transaction = !rows_if_absent.empty();
  if (snapshot.in_transaction) {
    append(statements,
           {dialect_.begin, "; INSERT INTO ", dialect_.table, columns, dialect_.before_offers,
            rows_if_absent, dialect_.after_offers, dialect_.or_lock, "; "});
  } else {
    statements = dialect_.before_read;
  }
  // Read the clock after the wait for locks and before the rows, so that none expires early.
  append(statements, {"SELECT ", dialect_.now});
  if (!keys.empty()) {
    append(statements, {"; SELECT record_key, value, expires_at FROM ", dialect_.table,
                        " WHERE record_key IN (", keys, ")"});
  }
  std::vector<Row> rows = connection_.query(statements);
  snapshot.now = instant_of(rows.at(0).at(0));
  for (Row& row : std::span{rows}.subspan(1)) {
    snapshot.slots.at(row.at(0)).stored = {std::move(row.at(1)), instant_of(row.at(2))};
  }
  return snapshot;
}

// A deleted key becomes an empty row, which is removed later with the expired ones.
void Table::commit(const std::string& changed_rows) {
  const bool inserts = !changed_rows.empty();
  try {
    connection_.query(inserts ? concat({"INSERT INTO ", dialect_.table, columns, "VALUES ",
                                        changed_rows, dialect_.or_replace, "; ", dialect_.commit})
                              : dialect_.commit);
  } catch (const QueryFailure& failure) {
    if (inserts && failure.first_statement_failed()) throw;
    throw Failure(Failure::Kind::uncertain, failure.what());
  }
}

// The cursor is the next key, in hex.
core::ScanPage Table::scan(const core::ScanRequest& request) {
  const std::optional<std::string> from = from_hex(request.cursor);
  if (!from) return {.error = "the cursor is not valid", .bad_cursor = true};
  std::string statement = concat({dialect_.before_read, "SELECT record_key, substr(value, 1, ",
                                  std::to_string(core::ScanRequest::head_size), "), expires_at - ",
                                  dialect_.now, " FROM ", dialect_.table, " WHERE record_key >= "});
  append_bytes(statement, std::max(*from, request.prefix));
  append(statement, {" ORDER BY record_key LIMIT ", std::to_string(request.effort + 1)});

  core::ScanPage page;
  std::size_t looked_at = 0;
  for (Row& row : connection_.query(statement)) {
    if (!row.at(0).starts_with(request.prefix)) break;
    const Duration time_left{instant_of(row.at(2))};
    if (++looked_at > request.effort) {
      page.next = to_hex(row[0]);
    } else if (time_left > Duration::zero() && !row[1].empty()) {
      page.entries.push_back({std::move(row[0]), std::move(row[1]), time_left});
    }
  }
  return page;
}

bool Table::remove_expired() {
  const std::string expired = concat({"expires_at <= ", dialect_.now});
  const std::vector<Row> rows = connection_.query(
      concat({dialect_.before_read, "SELECT record_key FROM ", dialect_.table, " WHERE ", expired,
              " ORDER BY expires_at LIMIT ", std::to_string(expired_rows_per_step)}));
  if (rows.empty()) return false;
  std::string keys;
  for (const Row& row : rows) append_to_list(keys, row.at(0));
  // A key may have been written again since it was listed.
  connection_.query(concat({dialect_.begin, "; ", dialect_.before_delete, "record_key IN (", keys,
                            ") AND ", expired, dialect_.after_delete, "; ", dialect_.commit}));
  return rows.size() == expired_rows_per_step;
}

// Keys and values reach a statement only as hex digits.
void Table::append_bytes(std::string& statement, std::string_view bytes) const {
  statement += dialect_.before_hex;
  append_hex(statement, bytes);
  statement += dialect_.after_hex;
}

void Table::append_to_list(std::string& list, std::string_view bytes) const {
  if (!list.empty()) list += ',';
  append_bytes(list, bytes);
}

void Table::append_row(std::string& rows, std::string_view key, std::string_view value,
                       std::string_view expiry) const {
  rows += rows.empty() ? "(" : ",(";
  append_bytes(rows, key);
  rows += ',';
  append_bytes(rows, value);
  append(rows, {",", expiry, ")"});
}

}  // namespace onceguard::stores::sql
