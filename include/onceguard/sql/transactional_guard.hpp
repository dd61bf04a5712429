#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "onceguard/guard.hpp"
#include "onceguard/sql/attempt_table.hpp"
#include "onceguard/steps.hpp"

// Link onceguard::onceguard as well as onceguard::sql.
namespace onceguard::sql::detail {

// A result as its own codec wrote it.
struct Encoded {
  std::string bytes;
};

}  // namespace onceguard::sql::detail

template <>
struct onceguard::Codec<onceguard::sql::detail::Encoded> {
  static std::string encode(const sql::detail::Encoded& result) { return result.bytes; }
  static std::optional<sql::detail::Encoded> decode(std::string_view bytes) {
    return sql::detail::Encoded{std::string{bytes}};
  }
};

namespace onceguard::sql {

namespace detail {

using onceguard::detail::ResultOf;

struct RollBack {};

inline Finding ask(const AttemptTable& table, Connection& connection, const Question& question) {
  const AttemptEffect effect = table.settle(connection, question.attempt_id);
  if (!effect.done) return Finding::none();
  if (!effect.answer) return Finding::done();
  return Finding::done(Encoded{result_in(*effect.answer)});
}

// Commits the work together with the attempt's row.
template <class Work>
ResultOf<Work> transact_once(const AttemptTable& table, Connection& connection,
                             std::size_t max_result, Attempt& attempt, Work& work) {
  using onceguard::detail::Phases;
  using T = ResultOf<Work>;
  std::optional<typename Outcome<T>::Value> result;
  try {
    table.transact(connection, attempt.attempt_id(), [&] {
      result.reset();
      result.emplace(onceguard::detail::value_of_call(work, attempt));
      if (Phases::is_marked_failed(attempt)) throw RollBack{};
      const auto bytes = onceguard::detail::try_encode(*result);
      return bytes && bytes->size() <= max_result ? answer_of(*bytes) : "";
    });
  } catch (const RollBack&) {
    // The mark frees the key, and the caller gets what the work returned.
  } catch (...) {
    // If the work had returned, the commit may have happened, and only the table can tell.
    if (!Phases::is_marked(attempt)) result ? attempt.mark_unknown() : attempt.mark_failed();
    throw;
  }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): both ways here follow the work's return
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace detail

// A Guard for work whose whole effect is one transaction. It commits the attempt's row with the
// work, and asks the table about a held key, so no outcome stays unknown. Thread-safe.
class TransactionalGuard {
 public:
  // Throws like Guard's constructor, and std::invalid_argument for options that would let work run
  // without its row: `ask`, OnUnknown::retry and OnStoreDown::allow.
  TransactionalGuard(Store store, std::string name, AttemptTable table, GuardOptions options = {})
      : store_(std::move(store)),
        name_(std::move(name)),
        table_(std::move(table)),
        options_(std::move(options)) {
    if (options_.ask || options_.on_unknown == OnUnknown::retry ||
        options_.on_store_down == OnStoreDown::allow) {
      throw std::invalid_argument("an attempt table cannot go with ask, retry or allow");
    }
    const Guard checks_the_options{store_, name_, options_};
  }

  // Guard::run, with the work inside AttemptTable::transact on this connection. Work that throws or
  // calls mark_failed() is rolled back, and its key is free.
  template <class Work>
  auto run(Connection& connection, const Key& key, Work&& work) const {
    GuardOptions options = options_;
    options.ask = [&](const Question& about) { return detail::ask(table_, connection, about); };
    return Guard{store_, name_, options}.run(key, [&](Attempt& attempt) {
      return detail::transact_once(table_, connection, options_.max_result, attempt, work);
    });
  }

 private:
  Store store_;
  std::string name_;
  AttemptTable table_;
  GuardOptions options_;
};

// Steps::run for a step whose whole effect is one transaction, as in TransactionalGuard::run.
template <class Work>
auto run_step(Steps& steps, std::string_view name, const AttemptTable& table,
              Connection& connection, Work&& work) {
  const auto ask = [&](const Question& about) { return detail::ask(table, connection, about); };
  const auto in_transaction = [&](Attempt& attempt) {
    return detail::transact_once(table, connection, GuardOptions{}.max_result, attempt, work);
  };
  return steps.run(name, in_transaction, {.ask = ask, .asks_attempt_table = true});
}

}  // namespace onceguard::sql
