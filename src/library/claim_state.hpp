#pragma once

#include <cstddef>
#include <string>

#include "library/attempt_state.hpp"

namespace onceguard::detail {

struct ClaimState : AttemptState {
  using AttemptState::AttemptState;

  void decide(core::Decision decision);
  // Returns the status of the call that ran the work.
  Status end(core::Ending ending, std::optional<std::string_view> new_result);

  bool may_run() const { return status == Status::granted || status == Status::unprotected; }

  const core::Claim& claim() const override { return granted; }

  core::Claim granted;
  bool had_no_effect = false;
  bool allow_unprotected = false;
  std::size_t max_result = 0;

  Status status = Status::key_invalid;
  std::string result;
  Duration retry_after{};
  std::optional<core::Question> question;
  std::string error;
};

}  // namespace onceguard::detail
