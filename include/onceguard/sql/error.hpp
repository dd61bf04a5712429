#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace onceguard::sql {

enum class ErrorKind {
  // A deadlock, a serialization failure, a lock time-out or a busy SQLite file. Roll back, then run
  // the whole transaction again.
  retryable,
  unique_violation,
  // CHECK, NOT NULL, a foreign key.
  constraint_violation,
  // The server rolls back an open transaction. A statement sent outside one may have taken effect.
  connection_lost,
  // A commit got no clear answer, so the transaction may be committed. This is not a failure: do
  // not run the work again unless a guard covers it.
  commit_unknown,
  other,
};

// What the database refused or could not do. A mistake in the call itself, such as an undeclared
// event, is a std::logic_error.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::string code = {})
      : std::runtime_error{message}, kind_{kind}, code_{std::move(code)} {}

  ErrorKind kind() const { return kind_; }
  bool retryable() const { return kind_ == ErrorKind::retryable; }
  // PostgreSQL's SQLSTATE, MySQL's error number or SQLite's extended result code. May be empty.
  const std::string& code() const { return code_; }

 private:
  ErrorKind kind_;
  std::string code_;
};

}  // namespace onceguard::sql
