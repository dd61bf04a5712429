#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/claims.hpp"
#include "http/message.hpp"
#include "policy/outcome.hpp"
#include "policy/rules.hpp"

// The requests and answers of the claims API, apart from how they travel. The claims listener and
// the C API both use these.
namespace onceguard::claims_service {

inline constexpr std::size_t largest_result = 1 << 20;

// What an answer needs to know of its claim.
struct Asked {
  std::string group;
  std::string id;
  // Empty unless the claim is of a step.
  std::string step_key;
  bool asks = false;
};

struct ReadClaim {
  core::ClaimRequest request;
  Asked asked;
};

// Throws api::BadField.
ReadClaim read_claim(const policy::Rules& rules, std::string_view text);

policy::Outcome outcome_of(const core::Decision& decision);
// The id of the record that granted or stopped the claim.
const std::string& id_of(const Asked& asked, const core::Decision& decision);

// `owner` is from owner_text().
std::string grant_json(const Asked& asked, const core::Claim& claim, std::string_view owner);
std::string replay_json(const Asked& asked, const core::Decision& decision);
http::Answer refusal(const policy::Rules& rules, const Asked& asked, policy::Outcome outcome,
                     const core::Decision& decision = {});

// The answer to a renewal or an ending.
http::Answer answer_for(const policy::Rules& rules, const std::string& id, core::Written written);
http::Answer result_too_large();

// The text by which a client shows that it owns the claim.
std::string owner_text(const core::Claim& claim);
// Empty if the text is not that of an owner of this id.
core::Claim claim_of(const policy::Rules& rules, const std::string& id, std::string_view owner);

// `by` is for the audit trail. Throws api::BadField before it changes anything.
void resolve_attempt(core::Store& store, std::shared_ptr<const policy::Rules> rules,
                     const std::string& id, std::string_view text, std::string_view by,
                     std::function<void(const http::Answer&)> respond);

}  // namespace onceguard::claims_service
