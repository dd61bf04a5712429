#include "observe/recent.hpp"

#include <algorithm>
#include <span>

namespace onceguard::observe {

const Trace* RecentTraces::find(Hash id) const {
  const auto slots = std::span{traces_}.subspan(first_slot_of(id), ways);
  const auto found = std::ranges::find(slots, id, &Trace::id);
  return found == slots.end() ? nullptr : &*found;
}

void RecentTraces::put(const Trace& trace) {
  const auto slots = std::span{traces_}.subspan(first_slot_of(trace.id), ways);
  auto slot = std::ranges::find(slots, trace.id, &Trace::id);
  if (slot == slots.end())
    slot = std::ranges::min_element(slots, {}, [](const Trace& old) { return old.result.ended; });
  *slot = trace;
}

}  // namespace onceguard::observe
