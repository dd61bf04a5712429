#include "observe/endpoint_table.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "observe/path_template.hpp"

namespace onceguard::observe {
namespace {

// An API has few endpoints that take the same fields and differ in one word.
constexpr std::size_t many_words = 8;
constexpr std::size_t too_many_words = 500;

// One segment of a template.
struct Segment {
  std::string_view before;
  std::string_view text;
  std::string_view after;

  bool follows_plural() const { return is_plural(before.substr(before.rfind('/') + 1)); }
  // The first segment names a resource, and so does a word that a value follows.
  bool may_be_value() const {
    return !before.empty() && !text.starts_with(value_mark) && !after.starts_with("/{");
  }
  std::string folded() const { return concat({before, "/", value_mark, after}); }

  // The same for the paths that differ only here, or in further words before their last.
  Hash place(NameView name) const {
    const Hash start = combine(combine(combine(0, name.service), name.method), before);
    const auto segments = static_cast<Hash>(std::ranges::count(after, '/'));
    return combine(combine(start, segments), after.substr(after.rfind('/') + 1));
  }
  // The same for all paths that go on below a member of this collection.
  Hash collection(NameView name) const { return combine(combine(1, name.service), before); }
};

std::optional<Segment> segment_at(std::string_view path, std::size_t position) {
  std::size_t slash = 0;
  for (; position > 0 && slash != path.npos; --position) slash = path.find('/', slash + 1);
  if (slash == path.npos) return std::nullopt;
  const std::size_t end = std::min(path.find('/', slash + 1), path.size());
  return Segment{path.substr(0, slash), path.substr(slash + 1, end - slash - 1), path.substr(end)};
}

NameView view_of(const Name& name) {
  return {name.service, name.method, name.path, name.operation};
}

// The endpoints that take the same fields, and whose paths differ in one place.
struct Family {
  std::unordered_set<std::string_view> words;
  std::unordered_set<Hash> lone_callers;
  std::size_t members = 0;
  std::size_t rare = 0;

  void add(std::string_view word, const Endpoint& endpoint) {
    words.insert(word);
    ++members;
    rare += endpoint.counts.requests <= endpoint.counts.repeats + 1 ? 1 : 0;
    if (!endpoint.has_other_callers) lone_callers.insert(endpoint.first_caller);
  }

  bool holds_values(const Segment& segment, EndpointTable::Proof proof) const {
    if (words.size() < many_words) return false;
    const bool is_mostly_rare = std::max(rare, lone_callers.size()) * 3 >= members * 2;
    // Verbs follow a plural too, as in /orders/cancel.
    if (segment.follows_plural() && (!segment.after.empty() || words.size() >= 4 * many_words))
      return true;
    return words.size() >= too_many_words ||
           (proof == EndpointTable::Proof::likely && is_mostly_rare);
  }
};

}  // namespace

Endpoint* EndpointTable::find(NameView name) {
  if (const auto found = endpoints_.find(name.hash()); found != endpoints_.end())
    return &found->second;
  Name own{std::string{name.service}, std::string{name.method}, folded(name),
           std::string{name.operation}};
  const Hash hash = own.hash();
  if (endpoints_.size() == capacity && !endpoints_.contains(hash)) return nullptr;
  const auto [found, is_new] = endpoints_.try_emplace(hash);
  if (is_new) found->second.name = std::move(own);
  return &found->second;
}

std::string EndpointTable::folded(NameView name) const {
  std::string path{name.path};
  for (std::size_t position = 1; const auto segment = segment_at(path, position); ++position) {
    if (segment->may_be_value() &&
        (variable_places_.contains(segment->place(name)) ||
         (!segment->after.empty() && variable_places_.contains(segment->collection(name))))) {
      path = segment->folded();
    }
  }
  return path;
}

void EndpointTable::fold(Proof proof) {
  std::size_t position = 1;
  while (fold_at(position, proof)) ++position;
}

bool EndpointTable::fold_at(std::size_t position, Proof proof) {
  struct Member {
    Hash hash;
    const Endpoint& endpoint;
    Segment segment;
    const Family& family;
  };
  std::unordered_map<Hash, Family> families;
  std::vector<Member> members;
  bool has_segment = false;
  for (const auto& [hash, endpoint] : endpoints_) {
    const auto segment = segment_at(endpoint.name.path, position);
    has_segment |= segment.has_value();
    if (!segment || !segment->may_be_value() || endpoint.counts.protocol != Protocol::http ||
        endpoint.is_stray()) {
      continue;
    }
    Family& family = families[combine(segment->place(view_of(endpoint.name)), endpoint.shape)];
    family.add(segment->text, endpoint);
    members.push_back({hash, endpoint, *segment, family});
  }

  for (const auto& [hash, endpoint, segment, family] : members) {
    if (!family.holds_values(segment, proof) || variable_places_.size() >= capacity) continue;
    variable_places_.insert(segment.place(view_of(endpoint.name)));
    if (segment.follows_plural())
      variable_places_.insert(segment.collection(view_of(endpoint.name)));
  }
  std::vector<std::pair<Hash, std::string>> moves;
  for (const auto& [hash, endpoint, segment, family] : members) {
    // A last word with fields of its own stays, as in /articles/search.
    const bool is_below_member =
        !segment.after.empty() &&
        variable_places_.contains(segment.collection(view_of(endpoint.name)));
    if (is_below_member || family.holds_values(segment, proof) ||
        (proof == Proof::likely && stands_among_values(endpoint, segment.folded()))) {
      moves.emplace_back(hash, segment.folded());
    }
  }
  for (auto& [hash, path] : moves) {
    Endpoint moved = std::move(endpoints_.extract(hash).mapped());
    moved.name.path = std::move(path);
    const auto [merged, is_new] = endpoints_.try_emplace(moved.name.hash(), moved);
    if (!is_new) merged->second += moved;
  }
  return has_segment;
}

// Some random codes look like words. The route for the other codes would take them anyway.
bool EndpointTable::stands_among_values(const Endpoint& endpoint,
                                        std::string_view folded_path) const {
  NameView name = view_of(endpoint.name);
  name.path = folded_path;
  const auto twin = endpoints_.find(name.hash());
  return twin != endpoints_.end() && !twin->second.is_stray() && !endpoint.has_other_callers &&
         twin->second.shape == endpoint.shape;
}

Count EndpointTable::make_room() {
  Count dropped = 0;
  std::erase_if(endpoints_, [&dropped](const auto& entry) {
    const Endpoint& endpoint = entry.second;
    const bool goes = endpoint.is_stray() || endpoint.counts.requests <= 1;
    if (goes) dropped += endpoint.counts.requests;
    return goes;
  });
  return dropped;
}

}  // namespace onceguard::observe
