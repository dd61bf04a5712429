#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/task.hpp"
#include "core/store.hpp"
#include "policy/rules.hpp"
#include "recovery/failure.hpp"

// The audit trail says who changed a record or read its answer. It is kept in the store, so that it
// covers every gateway and the command line. Each callback runs once, on the thread of the store's
// callbacks.
namespace onceguard::recovery {

// Who reads or changes records, with the store and rules that they use.
struct Actor {
  static constexpr std::size_t longest_reason = 1000;

  core::Store& store;
  // For the keyring and the trail's retention.
  std::shared_ptr<const policy::Rules> rules;
  std::string name;
  std::string reason;
  // For the log: an address or a user id, where there is one.
  std::string origin;
  // Chosen by a client, which can then find its own change in the trail after a lost answer.
  std::string decision_id;
};

// Both throw api::BadField if it is too long.
std::string checked_reason(std::string reason);
std::string checked_decision_id(std::string id);

// Writes an audit entry. If the store refuses it, it is only logged: a full store must not stop an
// operator from freeing keys.
void audit(const Actor& actor, std::string_view action, std::string_view record, Task then);

struct AuditQuery {
  // If empty, the entries of all records are listed.
  std::string record;
  std::string cursor;
  std::size_t limit = 100;
};

struct AuditPage {
  std::optional<Failure> failure;
  // Newest first, each a JSON object of at, by, action, record, reason and perhaps decision_id.
  std::vector<std::string> entries;
  // Empty after the last page. A page may be empty and not the last.
  std::string next;
};

void read_audit(core::Store& store, AuditQuery query, std::function<void(AuditPage)> callback);

std::string to_json(const AuditPage& page);

}  // namespace onceguard::recovery
