#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace onceguard::test {

struct SimulationReport {
  std::vector<std::string> violations;
  // How much of interest happened, so that a simulation that does nothing cannot pass.
  int runs = 0;
  int replays = 0;
  int holds = 0;
  int takeovers = 0;
  int late_writes = 0;
  int former_owners = 0;
};

enum class Sabotage { none, ignore_the_owner };

// Runs a handful of attempts at one key, each in a process of its own, through the real Claims. The
// seed decides all timing and all faults: refused commands, lost replies, late arrivals, crashes,
// and pauses past the lease. Adds to the report.
void simulate(std::uint32_t seed, Sabotage sabotage, SimulationReport& report);

}  // namespace onceguard::test
