#include "history/history.hpp"

#include <algorithm>
#include <utility>

namespace onceguard::history {
namespace {

// Work may run until it times out, be held, and be marked done at the very end of its hold.
Duration life_of(const policy::Route& route) {
  const core::Terms& terms = route.terms;
  return route.timeout + route.linger + terms.lease + terms.hold_for + terms.window;
}

}  // namespace

History::History(std::shared_ptr<const policy::Rules> rules, std::optional<Kinship> kinship)
    : rules_(std::move(rules)), kinship_(std::move(kinship)) {
  const Owner owner = kinship_ ? Owner::library : Owner::gateways;
  const std::string& namespace_name = rules_->namespace_name;
  applicant_.key = register_key(namespace_name, owner);
  if (rules_->former_namespace)
    applicant_.former_key = register_key(*rules_->former_namespace, owner);
  applicant_.description = describe(*rules_, Derivation::today, namespace_name);
  applicant_.description_in_0_1 = describe(*rules_, Derivation::release_0_1, namespace_name);
  for (const policy::Route& route : rules_->routes) {
    applicant_.lives.push_back(life_of(route));
    applicant_.id_prefixes.push_back(route.key_space.id_prefix());
    applicant_.issues_tokens.push_back(route.mode == policy::Mode::token);
    // A route of the library has a break whenever it has no requests.
    if (route.replays() && !kinship_)
      applicant_.telltale_prefixes.push_back(route.key_space.id_prefix());
  }
  applicant_.has_looked = [this](const Entry& entry) {
    if (!kinship_ || entry.description == applicant_.description) return true;
    const auto other = described(entry.description);
    return other && other->derivation == Derivation::today &&
           entry.first_process != applicant_.process &&
           other->rules.route_named(rules_->routes.front().name) != nullptr;
  };
  own_ = read_description(applicant_.description, rules_->limits);
  if (!kinship_) return;
  applicant_.process = kinship_->siblings->process();
  kinship_->siblings->add(applicant_.description);
  kinship_->siblings->add(applicant_.description_in_0_1);
}

History::~History() {
  if (!kinship_) return;
  kinship_->siblings->remove(applicant_.description);
  kinship_->siblings->remove(applicant_.description_in_0_1);
}

ViewPtr History::view() const {
  const std::lock_guard lock{mutex_};
  return view_;
}

void History::refresh(core::Store& store, Callback callback) {
  refresh_began_at_ = Clock::now();
  consult(
      store, applicant_, Access::enter,
      [this, alive = shared_from_this(), callback = std::move(callback)](const Consulted& result) {
        Refreshed refreshed = view_of(result);
        if (refreshed.view) {
          const std::lock_guard lock{mutex_};
          if (!view_ || view_->read_at < refreshed.view->read_at) view_ = refreshed.view;
        }
        if (callback) callback(std::move(refreshed));
      });
}

void History::refresh_every(Duration interval, core::Store& store, TimePoint now) {
  if (now < refresh_began_at_.load(std::memory_order_relaxed) + interval ||
      is_refreshing_.exchange(true)) {
    return;
  }
  refresh(store, [this](const Refreshed&) { is_refreshing_ = false; });
}

void History::read(core::Store& store, Callback callback) {
  consult(store, applicant_, Access::read,
          [self = shared_from_this(), callback = std::move(callback)](const Consulted& result) {
            callback(self->view_of(result));
          });
}

bool History::hides_local_records_of(const History& earlier) const {
  const auto falls_back = [](const policy::Route& route) {
    return route.on_store_down == policy::OnStoreDown::local;
  };
  return own_->recipes != earlier.own_->recipes &&
         std::ranges::any_of(earlier.rules_->routes, falls_back);
}

Duration History::longest_life() const {
  return applicant_.lives.empty() ? Duration{} : std::ranges::max(applicant_.lives);
}

Refreshed History::view_of(const Consulted& consulted) {
  if (consulted.failure) return {nullptr, *consulted.failure};
  const auto view = std::make_shared<View>(
      View{.own = own_, .now = consulted.now, .read_at = consulted.began_at});
  if (!consulted.known) {
    // This config could not be entered in the register, so its view never becomes valid.
    view->unreadable = 1;
    return {view};
  }
  const Register& known = *consulted.known;
  view->birth = known.birth;
  view->born_at = known.born_at;
  const auto own = std::ranges::find(known.entries, applicant_.description, &Entry::description);
  if (own == known.entries.end()) return {view};
  view->valid_until =
      consulted.began_at + std::min(serving_time, own->served_at + serving_time - consulted.now);
  add_former_configs(*view, known, *own);

  if (const std::optional<Register>& other = consulted.of_former_namespace) {
    add_former_configs(*view, *other, *own);
    if (other->born_at == Duration{} && rules_->former_namespace) {
      const auto in_0_1 =
          described(describe(*rules_, Derivation::release_0_1, *rules_->former_namespace));
      view->former.push_back({in_0_1, /*is_older=*/true, own->since, own->until});
    }
  }
  return {view};
}

void History::add_former_configs(View& view, const Register& known, const Entry& own_entry) {
  // Entries before this config's own are older. So are all entries of a former namespace.
  bool is_older = true;
  for (const Entry& entry : known.entries) {
    is_older = is_older && &entry != &own_entry;
    if (&entry == &own_entry || !entry.is_live_at(view.now)) continue;
    const auto other = described(entry.description);
    if (!other || other->rules.routes.size() != entry.until.size()) {
      ++view.unreadable;
      continue;
    }
    const bool is_named = kinship_ && kinship_->names(*other);
    if (kinship_ && !is_named && !kinship_->may_have_preceded(*other, entry, *own_, own_entry))
      continue;
    view.former.push_back(
        {other, is_older || is_named, entry.served_at, entry.until, entry.since > own_entry.since});
  }
}

std::shared_ptr<const Described> History::described(const std::string& description) {
  std::unique_lock lock{mutex_};
  if (auto known = described_[description].lock()) return known;
  // Every request takes this lock, so it is released before the slow part.
  lock.unlock();
  auto read = read_description(description, rules_->limits);
  lock.lock();
  std::erase_if(described_, [](const auto& entry) { return entry.second.expired(); });
  described_[description] = read;
  return read;
}

}  // namespace onceguard::history
