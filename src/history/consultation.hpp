#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/store.hpp"
#include "history/register.hpp"

// Reads and updates the register in a store, by the rules in register.hpp.
namespace onceguard::history {

// All that is needed to enter one config in a register. It must outlive the consultation.
struct Applicant {
  std::string key;
  // The register of `former_namespace`, which is only read.
  std::optional<std::string> former_key;
  std::string description;
  // How long each route's records can last.
  std::vector<Duration> lives;
  Digest process{};

  // Release 0.1 kept no register, so we assume that it ran this same config. This describes it.
  std::string description_in_0_1;
  // For each route. Tokens that 0.1 issued leave no record until they are spent.
  std::vector<bool> issues_tokens;
  // The prefixes of the routes' record ids, by which records of release 0.1 are found.
  std::vector<std::string> id_prefixes;
  // Those of routes whose records all have a sender today. Release 0.1 may have served again during
  // a break, and then left records there that have none.
  std::vector<std::string> telltale_prefixes;
  // Whether an entry shows that the store has already been searched for records of release 0.1.
  std::function<bool(const Entry&)> has_looked;
};

struct Consulted {
  // Set if the store failed.
  std::optional<core::Reply> failure;
  // Empty if it is damaged or of a newer version.
  std::optional<Register> known;
  std::optional<Register> of_former_namespace;
  // The store's clock, which was read no earlier than `began_at`.
  Duration now{};
  TimePoint began_at;
};

enum class Access { read, enter };

// With Access::read, `known` is the register as it would be once entered, and nothing is written.
// The callback runs once, where the store's do.
void consult(core::Store& store, const Applicant& applicant, Access access,
             std::function<void(Consulted)> callback);

}  // namespace onceguard::history
