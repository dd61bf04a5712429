#include "stores/mysql/connection.hpp"

#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>

#include <algorithm>
#include <limits>

#include "base/crypto.hpp"
#include "base/text.hpp"

namespace onceguard::stores::mysql {
namespace {

using sql::QueryFailure;
using Kind = sql::Failure::Kind;
using Handle = std::unique_ptr<MYSQL, decltype(&mysql_close)>;

// MySQL's own numbers, which MariaDB's headers lack.
constexpr unsigned disk_is_full = 3675;
constexpr unsigned closed_while_idle = 4031;
// ProxySQL numbers its own errors from here, and Vitess reports its own as unknown.
constexpr unsigned first_proxy_error = 9000;

QueryFailure failure_of(MYSQL* connection, bool in_first_statement) {
  const unsigned code = mysql_errno(connection);
  const std::string message = mysql_error(connection);
  const bool from_client = (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) ||
                           (code >= CER_MIN_ERROR && code <= CER_MAX_ERROR);
  const bool from_proxy = code == ER_UNKNOWN_ERROR || code / 1000 == first_proxy_error / 1000;
  // These errors can happen at any point, so they do not show whether the statement ran.
  if (from_client || from_proxy || code == ER_CONNECTION_KILLED || code == closed_while_idle ||
      std::string_view{mysql_sqlstate(connection)}.starts_with("08")) {
    return {Kind::transient, message};
  }
  switch (code) {
    case ER_LOCK_DEADLOCK:
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_QUERY_INTERRUPTED:
    case ER_NO_SUCH_TABLE:
    case ER_OPTION_PREVENTS_STATEMENT:  // the server has become read-only
    case ER_READ_ONLY_MODE:
    case ER_OPEN_AS_READONLY:
    case ER_INNODB_READ_ONLY:
      return {Kind::transient, message, in_first_statement};
    case ER_RECORD_FILE_FULL:
    case ER_DISK_FULL:
    case disk_is_full:
      return {Kind::full, message, in_first_statement};
    default:
      return {Kind::refused, message, in_first_statement};
  }
}

class MysqlConnection final : public sql::ServerConnection {
 public:
  explicit MysqlConnection(Handle handle) : handle_(std::move(handle)) {}

  // The time-outs free the locks of a gateway that is frozen or cut off.
  void set_up_session(unsigned timeout_seconds) {
    const std::string wait = std::to_string(std::max(timeout_seconds, 2U));
    const std::vector<sql::Row> rows = query(concat(
        {"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; SET SESSION autocommit = 1,",
         " completion_type = 0, sql_select_limit = 18446744073709551615,",
         " sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', wait_timeout = ", wait,
         ", net_read_timeout = ", wait, ", net_write_timeout = ", wait,
         ", innodb_lock_wait_timeout = ", std::to_string(timeout_seconds),
         ", lock_wait_timeout = ", std::to_string(timeout_seconds),
         "; SELECT @@max_allowed_packet, @@read_only, @@innodb_read_only"}));
    longest_query_ = parse_integer<std::size_t>(rows.at(0).at(0)).value_or(longest_query_);
    // An Aurora reader sets only innodb_read_only.
    const auto is_on = [](const std::string& flag) { return flag != "0" && flag != "OFF"; };
    if (is_on(rows[0].at(1)) || is_on(rows[0].at(2))) {
      throw QueryFailure(Kind::transient, "the server is read-only");
    }
  }

  std::vector<sql::Row> run(const std::string& statements) override {
    // Refuse it here. The server would disconnect, and nobody would know whether the commit ran.
    if (statements.size() + 1 >= longest_query_) {
      throw QueryFailure(Kind::refused, "a value is too large for the server's max_allowed_packet",
                         true);
    }
    rows_written_ = 0;
    if (mysql_real_query(handle_.get(), statements.data(), statements.size()) != 0) {
      throw failure_of(handle_.get(), true);
    }
    std::vector<sql::Row> rows;
    for (int status = 0; status >= 0; status = mysql_next_result(handle_.get())) {
      if (status > 0) throw failure_of(handle_.get(), false);
      if (mysql_field_count(handle_.get()) > 0) {
        read_rows(rows);
      } else {
        rows_written_ += mysql_affected_rows(handle_.get());
      }
    }
    return rows;
  }

  std::size_t rows_written() const override { return rows_written_; }

 private:
  void read_rows(std::vector<sql::Row>& rows) {
    const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result{
        mysql_store_result(handle_.get()), mysql_free_result};
    if (!result) throw failure_of(handle_.get(), false);
    while (MYSQL_ROW fields = mysql_fetch_row(result.get())) {
      const unsigned long* const sizes = mysql_fetch_lengths(result.get());
      sql::Row& row = rows.emplace_back();
      for (unsigned column = 0; column < mysql_num_fields(result.get()); ++column) {
        row.emplace_back(std::string_view{fields[column], sizes[column]});
      }
    }
  }

  Handle handle_;
  std::size_t rows_written_ = 0;
  std::size_t longest_query_ = std::numeric_limits<std::size_t>::max();
};

void ask_for_tls(MYSQL* connection, const net::TlsClientOptions& tls) {
  const auto or_null = [](const std::string& path) {
    return path.empty() ? nullptr : path.c_str();
  };
  const char* authorities = or_null(tls.ca_file);
  // Since 3.4, a client that is given no authorities may accept a certificate that none has signed.
  if (authorities == nullptr && MARIADB_PACKAGE_VERSION_ID >= 30400)
    authorities = default_ca_file();
  mysql_ssl_set(connection, or_null(tls.key_file), or_null(tls.certificate_file),
                tls.verify ? authorities : nullptr, nullptr, nullptr);
}

}  // namespace

std::unique_ptr<sql::ServerConnection> connect(const sql::ServerSettings& settings,
                                               const net::Endpoint& host) {
  Handle handle{mysql_init(nullptr), mysql_close};
  if (!handle) throw QueryFailure(Kind::transient, "out of memory");
  const unsigned timeout = settings.timeout_seconds();
  for (const auto option :
       {MYSQL_OPT_CONNECT_TIMEOUT, MYSQL_OPT_READ_TIMEOUT, MYSQL_OPT_WRITE_TIMEOUT}) {
    mysql_options(handle.get(), option, &timeout);
  }
  // Otherwise "localhost" would mean the default socket, whatever the port.
  const bool on_socket = host.host.starts_with('/');
  const unsigned protocol = on_socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
  mysql_options(handle.get(), MYSQL_OPT_PROTOCOL, &protocol);
  const unsigned send_local_files = 0;
  mysql_options(handle.get(), MYSQL_OPT_LOCAL_INFILE, &send_local_files);
  // Set this even without TLS, or a client of version 3.4 or later may insist on TLS.
  const my_bool verify = settings.tls && settings.tls->verify ? 1 : 0;
  mysql_options(handle.get(), MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
  if (settings.tls) ask_for_tls(handle.get(), *settings.tls);

  if (mysql_real_connect(
          handle.get(), on_socket ? nullptr : host.host.c_str(), settings.user.c_str(),
          settings.password.c_str(), settings.database.c_str(), host.port,
          on_socket ? host.host.c_str() : nullptr, CLIENT_MULTI_STATEMENTS) == nullptr) {
    throw failure_of(handle.get(), true);
  }
  // Without verification, the client goes on in the clear if the server has no TLS.
  if (settings.tls && mysql_get_ssl_cipher(handle.get()) == nullptr) {
    throw QueryFailure(Kind::transient, "the server does not support TLS");
  }
  auto connection = std::make_unique<MysqlConnection>(std::move(handle));
  connection->set_up_session(timeout);
  return connection;
}

}  // namespace onceguard::stores::mysql
