#pragma once

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "onceguard/sql/connection.hpp"

namespace onceguard::sql {

// Begins a transaction, and rolls it back when destroyed uncommitted. The guards work as well in a
// transaction that you began yourself. Throws std::logic_error if one is open already.
class Transaction {
 public:
  explicit Transaction(Connection& connection);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  // Returns only if the transaction is committed. An Error of kind commit_unknown means that it may
  // be; any other, that it is not.
  void commit();

 private:
  Connection& connection_;
  bool committed_ = false;
};

namespace detail {
void transact(Connection& connection, const std::function<void()>& work, int attempts);
}

// Runs `work` in a transaction, commits, and returns what `work` returned. An exception rolls back.
// After a retryable Error it pauses briefly and starts over, up to `attempts` runs in all, so
// `work` must have no effect outside the database.
template <class Work>
auto transact(Connection& connection, Work&& work, int attempts = 10) {
  using Returned = std::decay_t<std::invoke_result_t<Work&>>;
  if constexpr (std::is_void_v<Returned>) {
    detail::transact(connection, std::ref(work), attempts);
  } else {
    std::optional<Returned> returned;
    const auto keep_result = [&] { returned.emplace(work()); };
    detail::transact(connection, keep_result, attempts);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the call returns only after work has
    return std::move(*returned);
  }
}

}  // namespace onceguard::sql
