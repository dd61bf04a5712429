#include "core/simulation.hpp"

#include <gtest/gtest.h>

#include "base/log.hpp"

namespace onceguard::test {
namespace {

SimulationReport run_schedules(std::uint32_t count, Sabotage sabotage) {
  log::set_level(log::Level::off);
  SimulationReport report;
  for (std::uint32_t seed = 1; seed <= count; ++seed) simulate(seed, sabotage, report);
  return report;
}

TEST(Simulation, TenThousandSchedulesBreakNoRule) {
  const SimulationReport report = run_schedules(10'000, Sabotage::none);
  ASSERT_TRUE(report.violations.empty())
      << report.violations.size() << " violations, first " << report.violations.front();
  for (const int count : {report.runs, report.replays, report.holds, report.takeovers,
                          report.late_writes, report.former_owners}) {
    EXPECT_GT(count, 200);
  }
}

TEST(Simulation, FailsWithoutTheOwnerCheck) {
  EXPECT_FALSE(run_schedules(200, Sabotage::ignore_the_owner).violations.empty());
}

}  // namespace
}  // namespace onceguard::test
