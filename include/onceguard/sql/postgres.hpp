#pragma once

#include <libpq-fe.h>

#include "onceguard/sql/connection.hpp"

namespace onceguard::sql {

// Borrows an open handle that is not in pipeline mode. In a statement that has values, write `??`
// for a `?` that belongs to an operator.
class PostgresConnection : public Connection {
 public:
  explicit PostgresConnection(PGconn* handle) : handle_{handle} {}

  TransactionState transaction_state() override;
  const Dialect& dialect() const override;

 protected:
  Result run(const std::string& statement, const Values& values) override;

 private:
  PGconn* handle_;
};

}  // namespace onceguard::sql
