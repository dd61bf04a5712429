#include "history/register.hpp"

#include <algorithm>
#include <utility>

#include "base/fields.hpp"
#include "base/text.hpp"

namespace onceguard::history {
namespace {

constexpr std::uint64_t register_version = 1;

void append_time(std::string& out, Duration time) {
  append_varint(out, static_cast<std::uint64_t>(time.count()));
}

// A window may have been longer before, and its records last as they were written.
void keep_longer_lives(Entry& entry, const Entry& earlier) {
  for (std::size_t at = 0; at < std::min(entry.until.size(), earlier.until.size()); ++at)
    entry.until[at] = std::max(entry.until[at], earlier.until[at]);
}

// Whether `entry` already covers every record that `serving` may write before its next refresh.
bool is_up_to_date(const Entry& entry, const Entry& serving) {
  const Duration age = serving.served_at - entry.served_at;
  return age < serving_time / 3 &&
         std::ranges::equal(entry.until, serving.until, [age](Duration noted, Duration needed) {
           return noted + age >= needed;
         });
}

}  // namespace

bool Entry::is_live_at(Duration now) const {
  return std::ranges::any_of(until, [now](Duration end) { return end > now; });
}

std::string register_key(std::string_view namespace_name, Owner owner) {
  const std::string_view kind = owner == Owner::gateways ? "gateways" : "library";
  const Digest hash = Hasher{}.add_field(namespace_name).add(kind).finish();
  return concat({register_prefix, to_hex(bytes_of(hash))});
}

std::string encode(const Register& known) {
  std::string out;
  append_varint(out, register_version);
  append_sized(out, bytes_of(known.birth));
  append_time(out, known.born_at);
  append_list(out, known.entries, [&](const Entry& entry) {
    append_sized(out, entry.description);
    append_time(out, entry.since);
    append_sized(out, bytes_of(entry.first_process));
    append_time(out, entry.served_at);
    append_list(out, entry.until, [&](Duration end) { append_time(out, end); });
  });
  return out;
}

std::optional<Register> decode_register(std::string_view bytes) {
  FieldReader in{bytes};
  try {
    if (in.number() != register_version) return std::nullopt;
    Register known{in.digest(), in.time()};
    known.entries = in.list([&] {
      Entry entry{std::string{in.text()}, in.time(), in.digest(), in.time()};
      entry.until = in.list([&] { return in.time(); });
      return entry;
    });
    return known;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

Entry entry_for(std::string description, const std::vector<Duration>& lives, Duration now,
                const Digest& process) {
  Entry entry{std::move(description), now, process, now};
  for (const Duration life : lives) entry.until.push_back(now + serving_time + life);
  return entry;
}

void enter(Register& known, Entry serving) {
  const Duration now = serving.served_at;
  std::vector<Entry>& entries = known.entries;
  auto place = std::ranges::find(entries, serving.description, &Entry::description);
  if (place != entries.end()) {
    if (is_up_to_date(*place, serving)) return;
    const bool has_had_a_break = now >= place->served_at + serving_time;
    serving.since = place->since;
    serving.first_process = place->first_process;
    serving.served_at = std::max(now, place->served_at);
    keep_longer_lives(serving, *place);
    place = entries.erase(place);
    if (has_had_a_break) place = entries.end();
  }
  entries.insert(place, std::move(serving));
  std::erase_if(entries, [now](const Entry& entry) { return !entry.is_live_at(now); });
}

Register merged(Register copied, const Register& own) {
  for (Entry entry : own.entries) {
    const auto same = std::ranges::find(copied.entries, entry.description, &Entry::description);
    if (same != copied.entries.end()) {
      keep_longer_lives(entry, *same);
      copied.entries.erase(same);
    }
    copied.entries.push_back(std::move(entry));
  }
  return copied;
}

}  // namespace onceguard::history
