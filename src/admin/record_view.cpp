#include "admin/record_view.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/intervention.hpp"
#include "core/record_id.hpp"
#include "core/result.hpp"
#include "core/steps.hpp"
#include "guard/stored_answer.hpp"

namespace onceguard::admin {
namespace {

RecordStatus status_of(const core::Snapshot& snapshot) {
  if (snapshot.is_in_doubt()) return RecordStatus::unknown;
  if (snapshot.status == core::Status::running) return RecordStatus::running;
  return snapshot.status == core::Status::done ? RecordStatus::done : RecordStatus::unreadable;
}

std::optional<RecordView> make_view(const std::string& id, std::string_view bytes,
                                    const core::Snapshot& snapshot, const core::Keyring* keyring) {
  if (!core::is_record_id(id) || !snapshot.holds_work()) return std::nullopt;
  RecordView view{.id = id,
                  .status = status_of(snapshot),
                  .time_left = snapshot.time_left.value_or(Duration{}),
                  .revision = core::revision_of(snapshot, bytes)};
  if (snapshot.has_record()) view.record = snapshot.record;
  view.labels = core::decode_labels(snapshot.record.labels, id, keyring);
  std::string decrypted;
  view.result = core::open_result(snapshot, id, keyring, decrypted);
  view.result_is_undecryptable = snapshot.result && !view.result;
  return view;
}

}  // namespace

std::string_view name_of(RecordStatus status) {
  constexpr std::array<std::string_view, 4> names{"running", "done", "unknown", "unreadable"};
  return names.at(static_cast<std::size_t>(status));
}

std::optional<RecordStatus> parse_status(std::string_view name) {
  for (const RecordStatus status : all_statuses) {
    if (iequals(name, name_of(status))) return status;
  }
  return std::nullopt;
}

Duration RecordView::age() const {
  if (!record) return {};
  return std::max(record->ttl() - time_left, Duration::zero());
}

std::string_view RecordView::why_no_result() const {
  if (status != RecordStatus::done || !record) return {};
  if (result_is_undecryptable) return "undecryptable";
  if (record->result_size) return {};
  return record->erased ? "erased" : "not_kept";
}

bool RecordView::has_steps() const {
  return record && core::is_call_with_steps(*record);
}

std::string_view RecordView::step_name() const {
  if (!labels) return {};
  const auto found = std::ranges::find(*labels, core::step_label, &core::Labels::value_type::first);
  return found == labels->end() ? std::string_view{} : found->second;
}

std::optional<http::Answer> RecordView::answer() const {
  constexpr std::size_t largest_inflated = 4 << 20;
  if (!result) return std::nullopt;
  return guard::restore_answer(*result, formats::Codings{}, largest_inflated);
}

std::optional<RecordView> view_of(const core::ScanPage::Entry& entry,
                                  const core::Keyring* keyring) {
  return make_view(entry.key, entry.head, core::read_head_snapshot(entry.head, entry.time_left),
                   keyring);
}

std::optional<RecordView> view_of(const std::string& id, const core::Reply& read,
                                  const core::Keyring* keyring) {
  return make_view(id, read.value, core::read_snapshot(read.value, read.time_left), keyring);
}

}  // namespace onceguard::admin
