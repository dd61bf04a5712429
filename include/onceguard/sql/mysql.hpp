#pragma once

#include <mysql.h>

#include "onceguard/sql/connection.hpp"

namespace onceguard::sql {

// Borrows an open MariaDB Connector/C handle, with or without CLIENT_FOUND_ROWS. Leave
// MYSQL_OPT_RECONNECT off: a silent reconnect would continue outside your transaction.
class MysqlConnection : public Connection {
 public:
  explicit MysqlConnection(MYSQL* handle) : handle_{handle} {}

  TransactionState transaction_state() override;
  const Dialect& dialect() const override;

 protected:
  Result run(const std::string& statement, const Values& values) override;

 private:
  MYSQL* handle_;
};

}  // namespace onceguard::sql
