#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include <onceguard/attempt.hpp>
#include <onceguard/codec.hpp>
#include <onceguard/outcome.hpp>

namespace onceguard {

namespace detail {

// The work has already happened, so if the codec throws, the key is still marked done, without a
// result.
template <class T>
std::optional<std::string> try_encode(const T& result) {
  if constexpr (std::is_same_v<T, std::monostate>) {
    return std::string{};
  } else if constexpr (std::is_array_v<T>) {
    return Codec<std::string>::encode(result);
  } else {
    static_assert(Encodable<T>, "the result needs ONCEGUARD_DESCRIBE or a Codec of its own");
    try {
      return Codec<T>::encode(result);
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }
}

}  // namespace detail

// The answer of Guard::claim and, if granted, the right to run the work. Move it to wherever the
// work ends, and end it there once. Each ending blocks until the store has answered, and throws
// std::logic_error if the claim was not granted or has ended.
//
// A claim that is destroyed or assigned over before it has ended counts as unknown. That does not
// wait for the store.
class [[nodiscard]] Claim : public Attempt {
 public:
  // Whether to run the work: the status is granted or unprotected.
  explicit operator bool() const;
  Status status() const;
  // What is left of the lease (in_flight) or of the hold (outcome_unknown).
  std::chrono::milliseconds retry_after() const;
  // The cause of store_unavailable.
  const std::string& error() const;

  // The first attempt's result. Empty unless the status is replayed and it decodes as a T.
  template <Encodable T>
  std::optional<T> result() const {
    if (status() != Status::replayed) return std::nullopt;
    try {
      return detail::decode_result<T>(stored_result());
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }

  // The work happened. The window starts.
  template <class T = std::monostate>
  Recorded complete(const T& result = {}) {
    begin_ending(detail::try_encode(result));
    return await_ending();
  }
  // The work had no effect. The key is free.
  Recorded release();
  // The work may have happened. The key is held.
  Recorded hold();
  // The work never began. The key is as it was before the claim: free or, if this was a takeover,
  // held for the earlier attempt. mark_failed() and mark_unknown() are ignored.
  Recorded not_started();

 private:
  friend class Guard;
  friend struct detail::Phases;

  using Attempt::Attempt;

  std::string_view stored_result() const;
  // These two return the status of the call that ran the work.
  Status begin_ending(const std::optional<std::string>& result);
  Status begin_no_effect();
  Recorded await_ending();
};

}  // namespace onceguard
