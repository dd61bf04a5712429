#include "stores/redis/loop_store.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "stores/priority.hpp"

namespace onceguard::stores::redis {
namespace {

std::unique_ptr<Topology> follow(net::Loop& loop, Deployment& deployment) {
  const Layout layout = deployment.settings().layout;
  if (layout == Layout::sentinel) return follow_sentinels(loop, deployment);
  if (layout == Layout::cluster) return follow_cluster(loop, deployment);
  return follow_single(loop, deployment);
}

// A cursor is "<shard>-<the server's cursor>-<its run id>".
bool read_cursor(std::string_view cursor, Listing& listing) {
  if (cursor.empty()) return true;
  const auto shard = parse_integer<std::uint16_t>(take_until(cursor, '-'));
  listing.shard = shard.value_or(0);
  listing.cursor = take_until(cursor, '-');
  listing.run_id = cursor;
  return shard && parse_integer<std::uint64_t>(listing.cursor);
}

std::string cursor_after(const Listing& listing, std::size_t shard_count) {
  if (listing.cursor != "0") {
    return concat({std::to_string(listing.shard), "-", listing.cursor, "-", listing.run_id});
  }
  const std::size_t next = listing.shard + 1;
  return next < shard_count ? concat({std::to_string(next), "-0"}) : "";
}

struct PageInProgress {
  core::ScanPage page;
  std::size_t missing = 0;
  core::Store::ScanCallback callback;

  void add(const std::string& key, core::Reply reply) {
    if (!reply.value.empty()) {
      page.entries.push_back({key, std::move(reply.value), reply.time_left.value_or(Duration{})});
    } else if (reply.failed() && reply.error.find("WRONGTYPE") == std::string::npos) {
      // A key of another type belongs to another program, and is skipped. Any other error fails the
      // page.
      page.error = std::move(reply.error);
    }
    if (--missing == 0) callback(std::move(page));
  }
};

}  // namespace

LoopStore::LoopStore(net::Loop& loop, Deployment& deployment)
    : deployment_(deployment),
      operations_(loop, deployment.settings().timeout),
      topology_(follow(loop, deployment)) {}

void LoopStore::submit(core::Command command, Callback callback) {
  OperationPtr operation = operations_.start(std::move(command), std::move(callback));
  if (operation) topology_->route(std::move(operation));
}

void LoopStore::scan(core::ScanRequest request, ScanCallback callback) {
  const auto listing = std::make_shared<Listing>();
  listing->effort = std::clamp<std::size_t>(request.effort, 1, most_scan_effort);
  if (!read_cursor(request.cursor, *listing)) {
    return callback({.error = "the cursor is not from this store", .bad_cursor = true});
  }
  ScanCallback on_page = [this, listing, callback = std::move(callback)](core::ScanPage page) {
    if (running_page_ == listing) running_page_.reset();
    callback(std::move(page));
    start_pages();
  };
  Callback on_listed = [this, listing, on_page = std::move(on_page)](core::Reply reply) {
    if (reply.failed()) return on_page({.error = std::move(reply.error)});
    read_heads(*listing, on_page);
  };
  OperationPtr operation =
      operations_.start({.key = std::move(request.prefix)}, std::move(on_listed));
  if (!operation) return;
  operation->step = Operation::Step::list;
  operation->listing = listing;
  waiting_pages_.push_back(std::move(operation));
  start_pages();
}

void LoopStore::start_pages() {
  // While Redis is down, a page fails before route() returns and calls this again. Do not recurse.
  if (std::exchange(starting_pages_, true)) return;
  while (!running_page_ && !waiting_pages_.empty()) {
    OperationPtr operation = std::move(waiting_pages_.front());
    waiting_pages_.pop_front();
    if (operation->answered()) continue;
    running_page_ = operation->listing;
    topology_->route(std::move(operation));
  }
  starting_pages_ = false;
}

void LoopStore::read_heads(const Listing& listing, ScanCallback callback) {
  core::ScanPage page{.next = cursor_after(listing, topology_->shard_count()),
                      .was_unshared = deployment_.was_unshared()};
  if (listing.keys.empty()) return callback(std::move(page));
  const auto progress = std::make_shared<PageInProgress>(
      PageInProgress{std::move(page), listing.keys.size(), std::move(callback)});
  for (const std::string& key : listing.keys) {
    OperationPtr operation = operations_.start(
        {.key = key}, [progress, key](core::Reply reply) { progress->add(key, std::move(reply)); });
    if (!operation) continue;
    operation->step = Operation::Step::peek;
    topology_->route(std::move(operation));
  }
}

}  // namespace onceguard::stores::redis
