#pragma once

#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "history/history.hpp"
#include "recovery/backlog.hpp"
#include "recovery/inquirer.hpp"
#include "recovery/paced_scan.hpp"

namespace onceguard::recovery {

// Finds records in doubt that no retry has touched, and asks their services about them. It has to
// scan, because a gateway that dies does not report its records. For one loop's thread.
class Sweeper final : private PacedScan::Visitor {
 public:
  Sweeper(net::Loop& loop, core::Store& store, Inquirer& inquirer);

  // It scans only while some route has `on_unknown: ask`.
  void set_rules(std::shared_ptr<const policy::Rules> rules, history::HistoryPtr history);

 private:
  // Each route has its own, so that a service that hangs delays only its own keys.
  struct Lane {
    // Keeps the route alive.
    std::shared_ptr<const policy::Rules> rules;
    const policy::Route* route = nullptr;
    Backlog backlog;
    std::size_t under_way = 0;
  };
  using LanePtr = std::shared_ptr<Lane>;

  bool begin_round() override { return !lanes_.empty(); }
  std::string shared_key() override;
  void visit(const core::ScanPage::Entry& entry) override;

  void list_lanes_by_scope();
  // Null unless the record is in doubt, and a route can ask about it.
  LanePtr lane_for(const core::Snapshot& snapshot) const;
  void ask_what_is_due();
  void read(const LanePtr& lane, const std::string& id);
  void take_turn(const LanePtr& lane, Inquiry inquiry, Duration back_off);
  // Ends a turn in which nothing was asked.
  void leave(Lane& lane);

  core::Store& store_;
  Inquirer& inquirer_;
  std::shared_ptr<const policy::Rules> rules_;
  history::HistoryPtr history_;
  std::vector<LanePtr> lanes_;
  // A lane is also listed under the ask scopes of the former routes that its route replaced.
  std::map<Digest, LanePtr> by_scope_;
  std::minstd_rand random_{std::random_device{}()};
  PacedScan scan_;
  net::Ticker ticker_;
};

}  // namespace onceguard::recovery
