#pragma once

#include "guard/claimant.hpp"
#include "guard/refusals.hpp"

// Turns the result in a claim's decision into the answer that a duplicate gets.
namespace onceguard::guard {

struct Replay {
  http::Answer answer;
  // Set if there is no answer to send.
  std::optional<Refusal> refusal;
};

// Whether restoring has to inflate the body or replace its JSON-RPC id, which may take long.
bool must_rewrite(const core::Decision& decision, const Admission& admission);

// With a budget, a large body is left out of the answer and put in admission.shared_body.
Replay restore_replay(core::Decision& decision, const Claimant& claimant,
                      const policy::Rules& rules, http::Headers request_headers, Budget* budget,
                      Admission& admission);

}  // namespace onceguard::guard
