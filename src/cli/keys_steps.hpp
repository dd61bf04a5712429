#pragma once

#include <string>
#include <vector>

#include "cli/keys_session.hpp"

// The steps of a call, for `keys show`.
namespace onceguard::cli {

// The call that this id belongs to, and then its steps, oldest first. Empty if there are no steps.
// `shown` is the id's record, or null: steps outlive their call.
std::vector<admin::RecordView> find_steps(KeysSession& session, const std::string& id,
                                          const admin::RecordView* shown);

void print_steps(const std::vector<admin::RecordView>& steps);

}  // namespace onceguard::cli
