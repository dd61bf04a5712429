#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "core/labels.hpp"
#include "core/record.hpp"
#include "core/store.hpp"
#include "http/message.hpp"

namespace onceguard::admin {

// A record's state as an operator sees it: a lease that ran out counts as unknown.
enum class RecordStatus { running, done, unknown, unreadable };

inline constexpr std::array all_statuses{RecordStatus::running, RecordStatus::done,
                                         RecordStatus::unknown, RecordStatus::unreadable};

std::string_view name_of(RecordStatus status);
std::optional<RecordStatus> parse_status(std::string_view name);

struct RecordView {
  std::string id;
  RecordStatus status = RecordStatus::unreadable;
  // Empty if unreadable.
  std::optional<core::Record> record;
  Duration time_left{};
  // Changes with the attempt and the status, but not with a renewal.
  std::string revision;
  // Empty if they cannot be decrypted.
  std::optional<core::Labels> labels;
  // Never set in a listing.
  std::optional<std::string> result;
  bool result_is_undecryptable = false;

  // "<slug>:", as core::KeySpace::id_prefix() gives it.
  std::string_view id_prefix() const { return std::string_view{id}.substr(0, id.find(':') + 1); }
  // Since the record was last written, which for running work is its last renewal. Zero if
  // it is unreadable.
  Duration age() const;
  // Why a done record has nothing to replay: not_kept, erased or undecryptable. Else empty.
  std::string_view why_no_result() const;
  // Whether it is a running or held call with steps. A done call does not say.
  bool has_steps() const;
  // Empty unless it is a step whose labels can be read.
  std::string_view step_name() const;
  // The result, if it is a stored HTTP answer. A compressed body is inflated.
  std::optional<http::Answer> answer() const;
};

// Both return nothing for keys that operators do not see as records: tombstones, aliases, counters
// and the token secret.
std::optional<RecordView> view_of(const core::ScanPage::Entry& entry,
                                  const core::Keyring* keyring = nullptr);
std::optional<RecordView> view_of(const std::string& id, const core::Reply& read,
                                  const core::Keyring* keyring);

}  // namespace onceguard::admin
