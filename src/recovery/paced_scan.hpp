#pragma once

#include <random>
#include <string>

#include "core/store.hpp"
#include "net/loop.hpp"
#include "recovery/scan_cursor.hpp"

namespace onceguard::recovery {

// Scans a whole store again and again, in small steps that take at most a twentieth of the time.
// For one loop's thread.
class PacedScan {
 public:
  class Visitor {
   public:
    // Returning false stops the scanning until wake().
    virtual bool begin_round() = 0;
    virtual void visit(const core::ScanPage::Entry& entry) = 0;
    virtual void end_round() {}
    // Asked before each step. The scans that name the same key divide each round among them.
    virtual std::string shared_key() { return {}; }

   protected:
    ~Visitor() = default;
  };

  // Between rounds it rests for as long as the last took, but at least `shortest_rest`.
  PacedScan(net::Loop& loop, core::Store& store, Visitor& visitor, Duration shortest_rest)
      : cursor_(store),
        visitor_(visitor),
        shortest_rest_(shortest_rest),
        next_step_(loop, [this] { step(); }) {}

  void wake();

 private:
  void step();
  void on_page(const core::ScanPage& page, Clock::duration took);

  ScanCursor cursor_;
  Visitor& visitor_;
  const Duration shortest_rest_;
  net::Deadline next_step_;
  bool is_active_ = false;
  TimePoint round_began_at_;
  bool is_in_round_ = false;
  std::minstd_rand random_{std::random_device{}()};
};

}  // namespace onceguard::recovery
