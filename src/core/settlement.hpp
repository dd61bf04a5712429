#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/claims.hpp"

namespace onceguard::core {

// Writes one claim's ending, and goes on trying while the store fails.
class Settlement : public std::enable_shared_from_this<Settlement> {
 public:
  static void record(Claims& claims, const ClaimPtr& claim, Ending ending,
                     std::optional<std::string_view> result, Claims::WrittenCallback callback);

  // For a claim whose reply was lost. It may have arrived or may still arrive, so the key gets a
  // fence, against which a late arrival fails.
  static void release_lost(Claims& claims, const ClaimPtr& claim);

  Settlement(Claims& claims, ClaimPtr claim, Ending ending, bool lost);

 private:
  // The record to leave; none to delete.
  std::optional<Record> final_record() const;
  bool frees_the_key() const;
  bool writes_on_a_free_key() const;

  void begin(std::optional<std::string_view> result);
  void write_over(std::string expected);
  void on_reply(Reply reply);
  void on_found(std::string value);
  void retry_later();
  void conclude(Written written);
  void answer(Written written);

  Claims& claims_;
  ClaimPtr claim_;
  Ending ending_;
  bool lost_;
  Claims::WrittenCallback callback_;
  std::string value_;
  Duration ttl_{};
  std::optional<TimePoint> give_up_at_;
};

}  // namespace onceguard::core
