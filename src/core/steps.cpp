#include "core/steps.hpp"

#include <algorithm>

namespace onceguard::core {
namespace {

// Stands in the place of an ask scope, since it is the call itself that settles its doubt.
Digest scope_of_steps() {
  return Hasher{}.add("steps").finish();
}

}  // namespace

std::string step_id(std::string call_id, std::string_view name) {
  KeySpace::narrow(call_id, Hasher{}.add_field("step").add(name).finish());
  return call_id;
}

std::string step_key(std::string_view step_id) {
  return to_hex(bytes_of(Hasher{}.add_field("step key").add(step_id).finish()));
}

bool is_call_with_steps(const Record& record) {
  return record.ask_scope == scope_of_steps();
}

std::optional<std::string> check_step_name(std::string_view name) {
  if (name.empty() || name.size() > longest_label_value) return "must be 1 to 128 bytes";
  return std::nullopt;
}

std::optional<std::string> check_labels_for_steps(const Labels& labels) {
  if (labels.size() < most_labels &&
      std::ranges::count(labels, step_label, &Labels::value_type::first) == 0)
    return std::nullopt;
  return "a call with steps may have at most 7, and none named \"step\"";
}

void make_call_with_steps(ClaimRequest& call) {
  call.on_unknown = OnUnknown::retry;
  call.ask_scope = scope_of_steps();
}

void make_step(ClaimRequest& call, std::string_view name) {
  call.is_step = true;
  call.id = step_id(std::move(call.id), name);
  for (FormerId& former : call.former) former.id = step_id(std::move(former.id), name);
  call.labels.emplace_back(step_label, name);
  // The call's record lasts for its window or for its hold, depending on how it ends.
  call.terms.window = std::min(call.terms.window + call.terms.hold_for, longest_duration);
}

}  // namespace onceguard::core
