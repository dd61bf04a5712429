#include "cli/keys_steps.hpp"

#include <algorithm>
#include <utility>

#include "cli/terminal.hpp"

namespace onceguard::cli {
namespace {

// A done call does not say whether it had steps, so a large store is searched only this far.
constexpr int pages_on_a_guess = 5;

bool is_a_step(const admin::RecordView& view) {
  return !view.step_name().empty();
}

bool may_have_steps(const policy::Rules& rules, const std::string& id,
                    const admin::RecordView* shown) {
  const auto made_it = [&](const policy::Route& route) {
    return id.starts_with(route.key_space.id_prefix());
  };
  if (std::ranges::any_of(rules.routes, made_it)) return false;
  return shown == nullptr || shown->has_steps() || is_a_step(*shown) ||
         (shown->status == admin::RecordStatus::done && !shown->answer());
}

std::string_view state_of_step(const admin::RecordView& view) {
  if (view.status != admin::RecordStatus::unknown) return name_of(view.status);
  return view.has_steps() ? "waits for a retry" : "IN DOUBT";
}

std::string_view name_of_step(const admin::RecordView& view) {
  if (is_a_step(view)) return view.step_name();
  return view.labels && view.record && !view.record->erased ? "(the call)" : "-";
}

}  // namespace

std::vector<admin::RecordView> find_steps(KeysSession& session, const std::string& id,
                                          const admin::RecordView* shown) {
  if (!may_have_steps(session.rules(), id, shown)) return {};
  bool has_steps = shown != nullptr && (shown->has_steps() || is_a_step(*shown));
  std::vector<admin::RecordView> found;
  admin::ListQuery query{.call = id};
  for (int pages = 0; pages == 0 || !query.cursor.empty(); ++pages) {
    if (!has_steps && pages == pages_on_a_guess) {
      note({"if this call has steps, `keys list --call ", id, "` finds them"});
      break;
    }
    auto page = await<admin::Listing>(admin::list_records, session.actor(), query);
    stop_at(page.failure);
    for (admin::RecordView& view : page.records) {
      has_steps = has_steps || is_a_step(view);
      if (std::ranges::count(found, view.id, &admin::RecordView::id) == 0)
        found.push_back(std::move(view));
    }
    query.cursor = page.next;
  }
  if (!has_steps) return {};
  std::ranges::sort(found, {}, [](const admin::RecordView& view) {
    return std::pair{is_a_step(view), -view.age()};
  });
  return found;
}

void print_steps(const std::vector<admin::RecordView>& steps) {
  if (steps.empty()) return;
  Table table{{"STEP", "STATE", "ID", "REVISION"}};
  for (const admin::RecordView& view : steps) {
    table.push_back({std::string{name_of_step(view)}, std::string{state_of_step(view)}, view.id,
                     view.revision});
  }
  print({});
  print_table(std::move(table));
}

}  // namespace onceguard::cli
