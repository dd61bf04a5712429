#include "recovery/paced_scan.hpp"

#include <algorithm>
#include <utility>

namespace onceguard::recovery {
namespace {

// A pause is 19 times as long as its step, on average. It varies, or gateways that started together
// would always take the same step.
constexpr int least_pause_per_step_time = 14;
constexpr int most_pause_per_step_time = 24;
constexpr Duration longest_rest = std::chrono::minutes{1};

}  // namespace

void PacedScan::wake() {
  if (!std::exchange(is_active_, true)) step();
}

void PacedScan::step() {
  const TimePoint now = Clock::now();
  if (!is_in_round_) {
    is_in_round_ = is_active_ = visitor_.begin_round();
    if (!is_active_) return;
    round_began_at_ = now;
  }
  cursor_.step(visitor_.shared_key(),
               [this, now](const core::ScanPage& page) { on_page(page, Clock::now() - now); });
}

void PacedScan::on_page(const core::ScanPage& page, Clock::duration took) {
  for (const core::ScanPage::Entry& entry : page.entries) visitor_.visit(entry);
  if (!page.error.empty()) {
    is_in_round_ = !page.bad_cursor;
    return next_step_.set(shortest_rest_);
  }
  std::uniform_int_distribution factor{least_pause_per_step_time, most_pause_per_step_time};
  const auto pause = std::chrono::ceil<Duration>(took * factor(random_));
  if (!page.next.empty()) return next_step_.set(pause);

  is_in_round_ = false;
  visitor_.end_round();
  const auto round_time = std::chrono::ceil<Duration>(Clock::now() - round_began_at_);
  next_step_.set(std::clamp(round_time, shortest_rest_, longest_rest));
}

}  // namespace onceguard::recovery
