#include "admin/records.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "admin/names.hpp"
#include "api/json_body.hpp"
#include "base/text.hpp"
#include "core/owner.hpp"

namespace onceguard::admin {
namespace {

// Small enough that requests queued behind one step of a scan do not notice it.
constexpr std::size_t step_effort = 250;

class Lister : public std::enable_shared_from_this<Lister> {
 public:
  Lister(Actor actor, ListQuery query, std::function<void(Listing)> callback)
      : actor_(std::move(actor)), query_(std::move(query)), callback_(std::move(callback)) {}

  void start() {
    std::optional<std::string> cursor = from_hex(query_.cursor);
    cursor ? step(std::move(*cursor)) : callback_({recovery::bad_cursor()});
  }

 private:
  void step(std::string cursor) {
    const bool filtered = query_.status || !query_.call.empty() || !query_.id_prefixes.empty() ||
                          query_.label || !query_.callers.empty();
    const std::size_t wanted = query_.limit - listing_.records.size();
    const std::size_t effort = filtered ? step_effort : std::min(wanted, step_effort);
    effort_spent_ += step_effort;
    actor_.store.scan({.prefix = prefix(), .cursor = std::move(cursor), .effort = effort},
                      std::bind_front(&Lister::on_page, shared_from_this()));
  }

  std::string prefix() const {
    if (!query_.call.empty()) return std::string{core::KeySpace::stem_of(query_.call)};
    return query_.id_prefixes.size() == 1 ? query_.id_prefixes.front() : "";
  }

  bool is_wanted(const RecordView& view) {
    const auto is_its_caller = [&](const Digest& caller) {
      return view.record && core::is_owner_for(view.record->owner, caller);
    };
    if (view.status != query_.status.value_or(view.status)) return false;
    if (!query_.id_prefixes.empty() &&
        std::ranges::count(query_.id_prefixes, view.id_prefix()) == 0)
      return false;
    if (!query_.callers.empty() && std::ranges::none_of(query_.callers, is_its_caller))
      return false;
    if (!query_.label) return true;
    if (view.labels) return std::ranges::count(*view.labels, *query_.label) > 0;
    ++listing_.unsearchable;
    return false;
  }

  void on_page(core::ScanPage page) {
    if (page.bad_cursor) return callback_({recovery::bad_cursor()});
    if (!page.error.empty()) return callback_({recovery::store_failure(page.error)});
    for (const core::ScanPage::Entry& entry : page.entries) {
      std::optional<RecordView> view = view_of(entry, actor_.rules->keyring.get());
      if (view && is_wanted(*view)) listing_.records.push_back(std::move(*view));
    }
    if (!page.next.empty() && listing_.records.size() < query_.limit &&
        effort_spent_ < ListQuery::effort) {
      return step(std::move(page.next));
    }
    // As hex, any store's cursor is safe in a URL.
    listing_.next = to_hex(page.next);
    callback_(std::move(listing_));
  }

  Actor actor_;
  ListQuery query_;
  std::function<void(Listing)> callback_;
  Listing listing_;
  std::size_t effort_spent_ = 0;
};

void read_view(const Actor& actor, const std::string& id,
               std::function<void(RecordResult)> callback) {
  actor.store.submit(
      {.kind = core::Command::Kind::read, .key = id},
      [rules = actor.rules, id, callback = std::move(callback)](const core::Reply& reply) {
        if (reply.failed()) return callback({recovery::store_failure(reply.error)});
        std::optional<RecordView> view = view_of(id, reply, rules->keyring.get());
        view ? callback({.view = std::move(*view)}) : callback({recovery::no_record(id)});
      });
}

}  // namespace

void read_record(const Actor& actor, const std::string& id,
                 std::function<void(RecordResult)> callback) {
  read_view(actor, id, [actor, id, callback = std::move(callback)](RecordResult found) {
    if (!found.view.result || found.view.result->empty()) return callback(std::move(found));
    audit(actor, "read", id, [callback, found = std::move(found)] { callback(found); });
  });
}

void read_brief_record(const Actor& actor, const std::string& id,
                       std::function<void(RecordResult)> callback) {
  read_view(actor, id, [callback = std::move(callback)](RecordResult found) {
    found.view.result.reset();
    callback(std::move(found));
  });
}

ListQuery parse_list_query(std::string_view state, std::string_view route, std::string_view label,
                           const history::View* view) {
  ListQuery query{.status = parse_status(state)};
  if (!state.empty() && !query.status)
    throw api::BadField("state", "must be running, done, unknown (a held key) or unreadable");
  if (!route.empty()) query.id_prefixes = id_prefixes_of(route, view);
  if (label.empty()) return query;
  if (label.find(':') == std::string_view::npos)
    throw api::BadField("label", "must be a name and a value, as in order:A-1042");
  std::string name = to_lower(take_until(label, ':'));
  query.label = {std::move(name), std::string{core::stored_part(label)}};
  return query;
}

std::string parse_call(std::string_view id) {
  std::string call = to_lower(trim(id));
  if (!call.empty() && !core::is_record_id(call))
    throw api::BadField("call", "must be a record id, such as checkout:<32 hex digits>");
  return call;
}

void list_records(const Actor& actor, ListQuery query, std::function<void(Listing)> callback) {
  std::make_shared<Lister>(actor, std::move(query), std::move(callback))->start();
}

}  // namespace onceguard::admin
