#include "recovery/sweeper.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace onceguard::recovery {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_rest = 1s;
// For each route.
constexpr std::size_t most_under_way = 16;

// The pause between questions grows with the time in doubt. Every gateway computes the same pause
// from the record.
Duration back_off_for(const core::Snapshot& snapshot) {
  const Duration in_doubt = snapshot.record.hold_for - snapshot.time_left.value_or(Duration{});
  return std::clamp<Duration>(in_doubt / 2, 1s, 5min);
}

}  // namespace

Sweeper::Sweeper(net::Loop& loop, core::Store& store, Inquirer& inquirer)
    : store_(store),
      inquirer_(inquirer),
      scan_(loop, store, *this, shortest_rest),
      ticker_(loop, [this] { ask_what_is_due(); }) {}

void Sweeper::set_rules(std::shared_ptr<const policy::Rules> rules, history::HistoryPtr history) {
  rules_ = std::move(rules);
  history_ = std::move(history);
  lanes_.clear();
  for (const policy::Route& route : rules_->routes) {
    if (route.ask_scope) lanes_.push_back(std::make_shared<Lane>(Lane{rules_, &route}));
  }
  list_lanes_by_scope();
  scan_.wake();
}

// Gateways divide the store among them only if they look for the same records.
std::string Sweeper::shared_key() {
  list_lanes_by_scope();
  Hasher scopes;
  for (const auto& entry : by_scope_) scopes.add(bytes_of(entry.first));
  return concat({"~sweep:", to_hex(bytes_of(scopes.finish()))});
}

void Sweeper::list_lanes_by_scope() {
  by_scope_.clear();
  const auto list_under = [this](const std::optional<Digest>& scope, const policy::Route* route) {
    const auto is_its = [route](const LanePtr& lane) { return lane->route == route; };
    const auto lane = std::ranges::find_if(lanes_, is_its);
    if (scope && lane != lanes_.end()) by_scope_.emplace(*scope, *lane);
  };
  for (const LanePtr& lane : lanes_) list_under(lane->route->ask_scope, lane->route);
  const history::ViewPtr view = history_->view();
  if (lanes_.empty() || !view) return;
  for (const history::FormerRoute& former : view->changed_routes()) {
    const std::optional<Digest>& scope = former.route->ask_scope;
    const policy::Route* successor = scope ? view->successor_of(former) : nullptr;
    if (successor != nullptr && history::asks_the_same_service(*successor, *former.route))
      list_under(scope, &rules_->routes[view->index_of(*successor)]);
  }
}

void Sweeper::visit(const core::ScanPage::Entry& entry) {
  const core::Snapshot snapshot = core::read_head_snapshot(entry.head, entry.time_left);
  if (const LanePtr lane = lane_for(snapshot)) lane->backlog.add(entry.key, random_);
}

Sweeper::LanePtr Sweeper::lane_for(const core::Snapshot& snapshot) const {
  const std::optional<Digest>& scope = snapshot.record.ask_scope;
  const auto found = scope && snapshot.is_in_doubt() ? by_scope_.find(*scope) : by_scope_.end();
  return found == by_scope_.end() ? nullptr : found->second;
}

void Sweeper::ask_what_is_due() {
  // Routes with one URL share its rate, so none may always come first.
  std::ranges::shuffle(lanes_, random_);
  for (const LanePtr& lane : lanes_) {
    for (std::size_t left = most_under_way - lane->under_way; left > 0; --left) {
      if (lane->backlog.empty() || !inquirer_.reserve(ask_settings_of(*lane->route))) break;
      ++lane->under_way;
      read(lane, lane->backlog.take(random_));
    }
  }
}

// The record is read again, because another gateway may have resolved it since the scan.
void Sweeper::read(const LanePtr& lane, const std::string& id) {
  const auto on_read = [this, lane, id](const core::Reply& reply) {
    const core::Snapshot now = core::read_snapshot(reply.value, reply.time_left);
    if (reply.failed() || lane_for(now) != lane) return leave(*lane);
    auto question = core::question_about(id, now, now.record.ask_scope, lane->rules->keyring.get());
    if (!question) return leave(*lane);
    take_turn(lane, {lane->rules, lane->route, std::move(*question)}, back_off_for(now));
  };
  store_.submit({.kind = core::Command::Kind::read, .key = id}, on_read);
}

void Sweeper::take_turn(const LanePtr& lane, Inquiry inquiry, Duration back_off) {
  // While this key lives, no gateway's sweep asks again.
  core::Command mark{.kind = core::Command::Kind::insert,
                     .key = concat({"~asked:", inquiry.question.attempt_id}),
                     .value = "asked",
                     .ttl = back_off};
  store_.submit(std::move(mark),
                [this, lane, inquiry = std::move(inquiry)](const core::Reply& reply) {
                  if (reply.status != core::Reply::Status::applied && !reply.full)
                    return leave(*lane);
                  inquirer_.unreserve(inquiry.settings());
                  inquirer_.ask(inquiry, [lane](bool /*resolved*/) { --lane->under_way; });
                });
}

void Sweeper::leave(Lane& lane) {
  inquirer_.unreserve(ask_settings_of(*lane.route));
  --lane.under_way;
}

}  // namespace onceguard::recovery
