#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/claim.hpp"

// A call with steps has every effect inside a step, so it may be run again. Each step is an
// ordinary claim, which is derived here from the claim of its call. Stored records and providers
// know these ids and keys: a change here would run steps twice.
namespace onceguard::core {

// The label that holds a step's name.
inline constexpr std::string_view step_label = "step";

// It starts with KeySpace::stem_of(call_id), so one scan finds a call and its steps.
std::string step_id(std::string call_id, std::string_view name);

// The key that a step sends to its provider: 32 hex digits, the same for all attempts.
std::string step_key(std::string_view step_id);

// Whether a running or held record is of a call with steps. The next such call takes it over.
bool is_call_with_steps(const Record& record);

// What is wrong with a step's name, or with the labels of a call that has steps, if anything.
std::optional<std::string> check_step_name(std::string_view name);
std::optional<std::string> check_labels_for_steps(const Labels& labels);

// Each of these changes a call's complete claim, whose name and labels have been checked.

// The claim takes over a call with steps. A call without them may have had any effect, and so stays
// held.
void make_call_with_steps(ClaimRequest& call);
// Set `on_unknown` and the ask scope to the step's own first.
void make_step(ClaimRequest& call, std::string_view name);

}  // namespace onceguard::core
