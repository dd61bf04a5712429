#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.hpp"
#include "observe/reading.hpp"

namespace onceguard::observe {

// What became of one request.
struct Result {
  TimePoint started;
  TimePoint ended;
  // A hash of the service's answer.
  Hash answer = 0;
  // Of the service's answer; 0 if there was none.
  int status = 0;
  // The gateway refused or replayed it.
  bool was_stopped = false;
};

// What is remembered of one request.
struct Trace {
  Hash id = 0;
  Hash content = 0;
  Result result;
  // Those that are not in use have the role `content`.
  std::array<Mark, most_marks> marks;
  // How many requests like it came in a row before it.
  std::uint32_t run = 0;
};

// The latest trace under each id, in fixed memory. The oldest give way.
class RecentTraces {
 public:
  explicit RecentTraces(std::size_t capacity) : traces_(capacity) {}

  // Null if there is none.
  const Trace* find(Hash id) const;
  void put(const Trace& trace);

 private:
  // An id may stand in any of this many neighbouring slots.
  static constexpr std::size_t ways = 4;

  std::size_t first_slot_of(Hash id) const { return id % (traces_.size() / ways) * ways; }

  std::vector<Trace> traces_;
};

}  // namespace onceguard::observe
