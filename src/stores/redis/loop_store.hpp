#pragma once

#include <deque>
#include <memory>

#include "core/store.hpp"
#include "stores/redis/topology.hpp"

namespace onceguard::stores::redis {

// The store of one loop, with connections of its own.
class LoopStore final : public core::Store {
 public:
  LoopStore(net::Loop& loop, Deployment& deployment);

  void submit(core::Command command, Callback callback) override;
  void scan(core::ScanRequest request, ScanCallback callback) override;

 private:
  void start_pages();
  void read_heads(const Listing& listing, ScanCallback callback);

  const Deployment& deployment_;
  Operations operations_;
  // Pages of listings go one at a time, so that no command waits for more than one.
  std::deque<OperationPtr> waiting_pages_;
  std::shared_ptr<Listing> running_page_;
  bool starting_pages_ = false;
  std::unique_ptr<Topology> topology_;
};

}  // namespace onceguard::stores::redis
