#include "recovery/paced_scan.hpp"

#include <algorithm>
#include <utility>

namespace onceguard::recovery {
namespace {

constexpr std::size_t step_effort = 500;
constexpr int pause_per_step_time = 19;
constexpr Duration longest_rest = std::chrono::minutes{1};

}  // namespace

void PacedScan::wake() {
  if (!std::exchange(is_active_, true)) step();
}

void PacedScan::step() {
  const TimePoint now = Clock::now();
  if (cursor_.empty()) {
    is_active_ = visitor_.begin_round();
    if (!is_active_) return;
    round_began_at_ = now;
  }
  store_.scan({.cursor = cursor_, .effort = step_effort},
              [this, now](const core::ScanPage& page) { on_page(page, Clock::now() - now); });
}

void PacedScan::on_page(const core::ScanPage& page, Clock::duration took) {
  if (!page.error.empty()) {
    if (page.bad_cursor) cursor_.clear();
    return next_step_.set(shortest_rest_);
  }
  for (const core::ScanPage::Entry& entry : page.entries) visitor_.visit(entry);
  cursor_ = page.next;
  if (!cursor_.empty())
    return next_step_.set(std::chrono::ceil<Duration>(took * pause_per_step_time));

  visitor_.end_round();
  const auto round_time = std::chrono::ceil<Duration>(Clock::now() - round_began_at_);
  // The rest varies, or gateways that started together would always look at the same keys.
  std::uniform_int_distribution<Duration::rep> rest{0,
                                                    2 * std::min(round_time, longest_rest).count()};
  next_step_.set(std::max(Duration{rest(random_)}, shortest_rest_));
}

}  // namespace onceguard::recovery
