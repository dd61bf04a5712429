#include "cli/keys_session.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "cli/exit_status.hpp"
#include "cli/former_configs.hpp"
#include "cli/run.hpp"
#include "cli/terminal.hpp"

namespace onceguard::cli {
namespace {

using admin::Failure;

int status_of(const Failure& failure) {
  if (failure.kind == Failure::Kind::store_unavailable) return exit_try_later;
  return failure.kind == Failure::Kind::bad_cursor ? exit_usage : exit_failure;
}

// The name for the audit trail, such as "cli:root@web-1 (sudo: kim)". It proves nothing, since
// anyone with access to the store could write any name.
std::string name_of_user() {
  const passwd* user = getpwuid(getuid());
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  std::string name = concat(
      {"cli:", user != nullptr ? user->pw_name : std::to_string(getuid()), "@", host.data()});
  if (const char* through = std::getenv("SUDO_USER")) append(name, {" (sudo: ", through, ")"});
  return name;
}

constexpr std::size_t records_in_a_batch = 5000;

// A scan may meet a key twice. That happens close together, so only the latest ids are kept.
class LatestIds {
 public:
  // False if it is known.
  bool add(const std::string& id) {
    constexpr std::size_t half = 50'000;
    if (newer_.size() == half) older_ = std::exchange(newer_, {});
    return !older_.contains(id) && newer_.insert(id).second;
  }

 private:
  std::set<std::string> newer_;
  std::set<std::string> older_;
};

}  // namespace

void stop_at(const std::optional<Failure>& failure) {
  if (failure) throw Exit(status_of(*failure), failure->detail);
}

recovery::Actor KeysSession::actor() {
  std::string reason = recovery::checked_reason(options_.reason);
  if (!backend_) {
    require_existing_file(choice_.url, "--store or --config");
    backend_ = stores::open_backend(choice_.url);
  }
  return {backend_->shared(), choice_.rules, name_of_user(), std::move(reason),
          concat({"uid:", std::to_string(getuid())})};
}

const history::View* KeysSession::former_configs() {
  if (!view_ && options_.store.config_file)
    view_ = read_former_configs(actor().store, choice_.rules);
  return view_.get();
}

std::string KeysSession::chosen_id() {
  admin::KeyQuery query = options_.known_as;
  if (query.key.empty()) {
    std::string id = to_lower(trim(options_.id));
    if (core::is_record_id(id)) return id;
    throw Exit(exit_usage, "give a record id, such as orders:<32 hex digits>, or --key");
  }
  if (!query.route.empty() && !options_.store.config_file) {
    throw Exit(exit_usage, "--route: needs --config, which says how the route makes its ids");
  }
  if (query.route.empty() && query.group.empty()) query.group = default_group;
  if (const auto slot = current_slot(options_.slot))
    query.key.front() = slot->key(query.key.front());
  auto places = admin::whereabouts_for(rules(), former_configs(), query);
  auto found = await<admin::Located>(admin::locate, actor().store, std::move(places));
  stop_at(found.failure);
  if (!found.has_record && view_ && !view_->routes_behind(query.route).empty()) {
    note(
        {"a former config of this route may have known the request by another --key or --caller; "
         "`keys list --route` shows its records too"});
  }
  return std::move(found.id);
}

void KeysSession::list(admin::ListQuery query, std::size_t limit,
                       const std::function<void(const admin::Listing&)>& take) {
  const recovery::Actor reader = actor();
  admin::Listing batch;
  LatestIds seen;
  std::size_t count = 0;
  for (bool is_last = false; !is_last;) {
    query.limit = std::min(limit - count, records_in_a_batch);
    auto page = await<admin::Listing>(admin::list_records, reader, query);
    stop_at(page.failure);
    for (admin::RecordView& view : page.records) {
      if (!seen.add(view.id)) continue;
      batch.records.push_back(std::move(view));
      ++count;
    }
    batch.unsearchable += page.unsearchable;
    query.cursor = batch.next = page.next;
    is_last = page.next.empty() || count >= limit;
    if (!is_last && batch.records.size() < records_in_a_batch) continue;
    std::ranges::stable_sort(batch.records, {}, &admin::RecordView::age);
    take(std::exchange(batch, {}));
  }
  // An unknown route name is not an error, since it may be that of a group or a former route.
  if (const std::string& route = options_.known_as.route; count == 0 && !route.empty() &&
                                                          options_.store.config_file &&
                                                          rules().route_named(route) == nullptr) {
    note({route, ": ", admin::say_no_route(rules(), route)});
  }
}

}  // namespace onceguard::cli
