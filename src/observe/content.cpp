#include "observe/content.hpp"

#include <utility>

#include "base/text.hpp"

namespace onceguard::observe {

void Content::mark(std::string source, FieldRole role, std::string_view value) {
  if (role == FieldRole::key) return add_key(std::move(source), value);
  add_mark(std::move(source), role, value);
}

void Content::add_mark(std::string source, FieldRole role, std::string_view value) {
  const Hash name = combine(0, source);
  if (reading_.marks.size() == most_marks) return add(name, value);
  Mark mark{static_cast<std::uint32_t>(name), static_cast<std::uint32_t>(combine(place_, value)),
            role};
  if (const auto instant = mark.is_time() ? instant_in(value) : std::nullopt) {
    mark.value = static_cast<std::uint32_t>(place_ + instant->milliseconds);
    mark.has_whole_seconds = instant->has_whole_seconds;
  }
  add(name, {});
  reading_.marks.push_back(mark);
  reading_.mark_sources.push_back(std::move(source));
}

void Content::add_field(std::string_view kind, std::string_view name, std::string_view value) {
  const FieldRole role = role_of_field({}, name, value);
  if (role != FieldRole::content && is_word(name)) return mark(concat({kind, name}), role, value);
  add(combine(combine(0, kind), name), value);
}

void Content::add_key(std::string source, std::string_view value) {
  if (reading_.key_source.empty() && !value.empty()) {
    constexpr std::size_t shortest_random_key = 20;
    const bool is_anyones = reading_.is_event || value.size() >= shortest_random_key;
    reading_.key_source = source;
    reading_.key = combine(combine(place_, value), is_anyones ? 0 : reading_.caller);
  }
  add_mark(std::move(source), FieldRole::key, value);
}

}  // namespace onceguard::observe
