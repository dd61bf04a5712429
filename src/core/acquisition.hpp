#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/claims.hpp"

namespace onceguard::core {

// One call of Claims::claim: tries to write a running record, and judges what is in the way.
class Acquisition : public std::enable_shared_from_this<Acquisition> {
 public:
  Acquisition(Claims& claims, ClaimRequest request, Claims::DecisionCallback callback);

  void start();

 private:
  void write_over(std::string expected);
  void read();
  void send(Command command);

  void on_reply(Reply reply);
  void on_written();
  void on_found(Reply reply);
  void on_running(Duration lease_left);
  void on_failure(std::string error);

  ClaimPtr make_claim();
  void decide(Decision decision);

  Claims& claims_;
  ClaimRequest request_;
  Claims::DecisionCallback callback_;
  Record record_;
  std::optional<Record> taken_from_;
  TimePoint sent_at_;
  // Set while this has a place in the waiting room.
  std::optional<TimePoint> wait_until_;
  int steps_ = 0;
  bool writing_ = false;
  // The store may hold record_, now or later.
  bool may_be_stored_ = false;
  bool local_ = false;
};

}  // namespace onceguard::core
