#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "c_api/answer.hpp"
#include "core/claim.hpp"

namespace onceguard::c_api {

// The claims that were granted and have not ended, by their owners' texts. Thread-safe.
class Grants {
 public:
  struct Grant {
    core::Claim claim;
    // Null if the caller was given the claim directly.
    std::shared_ptr<Handover> handover;
    bool loss_was_told = false;
  };

  void add(std::string owner, Grant grant);
  // Empty unless there is such a claim with that id.
  core::Claim take(const std::string& id, const std::string& owner);
  std::vector<Grant> take_all();

  // See onceguard_lease_left().
  std::int64_t lease_left(const std::string& owner);
  // An event for each lease that was lost, or ran out unrenewed, since the last call.
  std::vector<AnswerPtr> new_losses();

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, Grant> by_owner_;
};

}  // namespace onceguard::c_api
