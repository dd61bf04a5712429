#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/crypto.hpp"
#include "request/found.hpp"
#include "request/identity.hpp"
#include "request/reading.hpp"

namespace onceguard::request {

struct Caller {
  // Unset under `none`.
  std::optional<Digest> digest;
  // Known only by its address and User-Agent.
  bool anonymous = false;
  // Set if this source could not be read, for the reason in `state`.
  const Source* unreadable = nullptr;
  Found::State state = Found::State::present;
};

Caller identify_caller(const CallerRule& rule, Reading& reading,
                       std::vector<Ingredient>* ingredients = nullptr);

// The caller whose sources have these values, as record_id_of() takes them.
std::optional<Digest> caller_with_values(const CallerRule& rule,
                                         std::span<const std::string> values);

// As KeySpace::record_id takes a caller. Points into `caller`.
inline std::string_view bytes_or_none(const std::optional<Digest>& caller) {
  return caller ? bytes_of(*caller) : std::string_view{};
}

}  // namespace onceguard::request
