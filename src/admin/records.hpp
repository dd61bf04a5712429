#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "admin/record_view.hpp"
#include "history/view.hpp"
#include "recovery/changes.hpp"

// Reads records for the admin API and the `keys` command. Each callback runs once, on the thread of
// the store's callbacks.
namespace onceguard::admin {

using recovery::Actor;
using recovery::Failure;

struct RecordResult {
  std::optional<Failure> failure;
  RecordView view;
};

// Reading a stored answer or result leaves an audit entry.
void read_record(const Actor& actor, const std::string& id,
                 std::function<void(RecordResult)> callback);
// Leaves the result out, as a listing does, and so writes no audit entry.
void read_brief_record(const Actor& actor, const std::string& id,
                       std::function<void(RecordResult)> callback);

struct ListQuery {
  // A page ends after about this many keys, however few of them matched.
  static constexpr std::size_t effort = 10'000;

  std::optional<RecordStatus> status;
  // If there are any, only the records whose ids start with one of them.
  std::vector<std::string> id_prefixes;
  std::optional<core::Labels::value_type> label;
  // If given, the id of a call or of one of its steps. Only that call and its steps are listed.
  std::string call;
  // If there are any, only the records of these callers.
  std::vector<Digest> callers;
  std::string cursor;
  // A page ends once it has this many records; the store's last step may add more.
  std::size_t limit = 100;
};

// Each text may be empty, and `label` is "name:value". The view may be null.
// Throws api::BadField.
ListQuery parse_list_query(std::string_view state, std::string_view route, std::string_view label,
                           const history::View* view);

// For ListQuery::call. It takes what a user gave, which may be empty. Throws api::BadField.
std::string parse_call(std::string_view id);

struct Listing {
  std::optional<Failure> failure;
  std::vector<RecordView> records;
  // Empty after the last page.
  std::string next;
  // Records that a search by label had to pass over, since their labels cannot be decrypted.
  std::size_t unsearchable = 0;
};

void list_records(const Actor& actor, ListQuery query, std::function<void(Listing)> callback);

}  // namespace onceguard::admin
