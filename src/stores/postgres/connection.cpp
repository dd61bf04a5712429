#include "stores/postgres/connection.hpp"

#include <fcntl.h>
#include <libpq-fe.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "base/thread.hpp"

namespace onceguard::stores::postgres {
namespace {

using sql::QueryFailure;
using Kind = sql::Failure::Kind;
using Handle = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

constexpr Oid bytea_type = 17;
constexpr std::string_view disk_full = "53100";

QueryFailure lost(const PGconn* connection) {
  std::string_view message = PQerrorMessage(connection);
  return {Kind::transient, std::string{take_until(message, '\n')}};
}

bool is_transient(std::string_view sqlstate) {
  constexpr std::array classes{
      "08",     // the connection broke
      "25",     // the server has become read-only, or ended an idle transaction
      "40",     // deadlock
      "42P01",  // the table is gone
      "55P03",  // a lock was not granted
      "57",     // a time-out, or the server shuts down
  };
  return std::any_of(classes.begin(), classes.end(),
                     [&](const char* start) { return sqlstate.starts_with(start); });
}

std::string field_of(const PGresult* result, int row, int column) {
  const char* const text = PQgetvalue(result, row, column);
  if (PQftype(result, column) != bytea_type) return text;
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, decltype(&PQfreemem)> bytes{
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), PQfreemem};
  if (!bytes) throw QueryFailure(Kind::transient, "out of memory");
  return {reinterpret_cast<const char*>(bytes.get()), size};
}

class PostgresConnection final : public sql::ServerConnection {
 public:
  PostgresConnection(Handle handle, Duration timeout)
      : handle_(std::move(handle)), timeout_(timeout) {
    // The default prints the server's notices to standard error.
    PQsetNoticeReceiver(handle_.get(), on_notice, this);
  }

  std::vector<sql::Row> run(const std::string& statements) override {
    deadline_ = Clock::now() + timeout_;
    rows_written_ = 0;
    send(statements);
    std::vector<sql::Row> rows;
    for (bool first = true; const Result result = next_result(); first = false) {
      if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) fail(result.get(), first);
      if (PQresultStatus(result.get()) == PGRES_COMMAND_OK) {
        rows_written_ += parse_integer<std::size_t>(PQcmdTuples(result.get())).value_or(0);
      }
      for (int row = 0; row < PQntuples(result.get()); ++row) {
        sql::Row& fields = rows.emplace_back();
        for (int column = 0; column < PQnfields(result.get()); ++column) {
          fields.push_back(field_of(result.get(), row, column));
        }
      }
    }
    if (std::exchange(skipped_standby_, false)) {
      throw QueryFailure(Kind::transient, "the commit's wait for a standby was cancelled");
    }
    return rows;
  }

  std::size_t rows_written() const override { return rows_written_; }

  void hang_up() override {
    deadline_ = Clock::now() + timeout_;
    if (PQtransactionStatus(handle_.get()) == PQTRANS_ACTIVE) cancel();
    try {
      while (next_result()) continue;
    } catch (const QueryFailure&) {
      return;
    }
    // Wait until the server closes its end, which it does only once the connection's slot is free.
    const int socket = fcntl(PQsocket(handle_.get()), F_DUPFD_CLOEXEC, 0);
    handle_.reset();
    if (socket < 0) return;
    std::array<char, 256> ignored{};
    while (is_ready(socket, POLLIN) && read(socket, ignored.data(), ignored.size()) > 0) continue;
    close(socket);
  }

 private:
  // If the wait for a standby is cancelled, the commit still reports success. The only sign is a
  // translated warning, so recognise that by its source function.
  static void on_notice(void* self, const PGresult* notice) {
    const char* const source = PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION);
    if (source != nullptr && std::string_view{source} == "SyncRepWaitForLSN") {
      static_cast<PostgresConnection*>(self)->skipped_standby_ = true;
    }
  }

  // statement_timeout does not end a wait for a standby. PQcancel has no time-out of its own.
  void cancel() {
    const std::shared_ptr<PGcancel> request{PQgetCancel(handle_.get()), PQfreeCancel};
    if (!request) return;
    start_thread([request] {
      std::array<char, 256> error{};
      PQcancel(request.get(), error.data(), error.size());
    }).detach();
  }

  void send(const std::string& statements) {
    if (PQsendQuery(handle_.get(), statements.c_str()) == 0) throw lost(handle_.get());
    while (const int unsent = PQflush(handle_.get())) {
      if (unsent < 0) throw lost(handle_.get());
      wait_for(POLLIN | POLLOUT);
    }
  }

  Result next_result() {
    while (PQisBusy(handle_.get()) != 0) wait_for(POLLIN);
    return {PQgetResult(handle_.get()), PQclear};
  }

  // False once the deadline has passed.
  bool is_ready(int socket, short events) const {
    const auto left = std::chrono::ceil<Duration>(deadline_ - Clock::now()).count();
    pollfd watched{socket, events, 0};
    return left > 0 && poll(&watched, 1, static_cast<int>(left)) != 0;
  }

  void wait_for(short events) {
    if (!is_ready(PQsocket(handle_.get()), events)) {
      throw QueryFailure(Kind::transient, "the database did not answer in time");
    }
    if (PQconsumeInput(handle_.get()) == 0) throw lost(handle_.get());
  }

  [[noreturn]] void fail(const PGresult* error, bool first) {
    // libpq's own errors have no SQLSTATE. The server's details may quote stored values.
    const char* const sqlstate = PQresultErrorField(error, PG_DIAG_SQLSTATE);
    const char* const message = PQresultErrorField(error, PG_DIAG_MESSAGE_PRIMARY);
    if (sqlstate == nullptr || message == nullptr) throw lost(handle_.get());
    // A pooler may send its own error and disconnect while the server goes on to commit. So an
    // error proves a rollback only if the server then reports a failed transaction.
    try {
      while (next_result()) continue;
    } catch (const QueryFailure&) {
      throw QueryFailure(Kind::transient, message);
    }
    const bool stopped = first && PQtransactionStatus(handle_.get()) == PQTRANS_INERROR;
    if (is_transient(sqlstate)) throw QueryFailure(Kind::transient, message, stopped);
    throw QueryFailure(sqlstate == disk_full ? Kind::full : Kind::refused, message, stopped);
  }

  Handle handle_;
  Duration timeout_;
  TimePoint deadline_;
  std::size_t rows_written_ = 0;
  bool skipped_standby_ = false;
};

}  // namespace

std::unique_ptr<sql::ServerConnection> connect(const Settings& settings,
                                               const net::Endpoint& host) {
  net::TlsClientOptions tls = settings.tls.value_or(net::TlsClientOptions{});
  if (tls.ca_file.empty() && settings.sslmode.starts_with("verify")) {
    // libpq knows nothing of the system's certificates before version 16.
    tls.ca_file = default_ca_file();
  }
  // libpq takes an empty value from its environment variables and its password file.
  const std::vector<std::pair<const char*, std::string>> parameters{
      {"host", host.host},
      {"port", std::to_string(host.port)},
      {"user", settings.user},
      {"password", settings.password},
      {"dbname", settings.database},
      {"connect_timeout", std::to_string(settings.timeout_seconds())},
      {"fallback_application_name", "onceguard"},
      {"sslmode", settings.sslmode},
      {"sslrootcert", tls.verify ? tls.ca_file : ""},
      {"sslcert", tls.certificate_file},
      {"sslkey", tls.key_file}};
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : parameters) {
    names.push_back(name);
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);

  Handle handle{PQconnectdbParams(names.data(), values.data(), 0), PQfinish};
  if (PQstatus(handle.get()) != CONNECTION_OK || PQsetnonblocking(handle.get(), 1) != 0) {
    throw lost(handle.get());
  }
  auto connection = std::make_unique<PostgresConnection>(std::move(handle), settings.timeout);
  // target_session_attrs cannot be used: it trusts the server's greeting, and PgBouncer repeats the
  // greeting of its first server.
  if (connection->query("SHOW transaction_read_only") != std::vector<sql::Row>{{"off"}}) {
    throw QueryFailure(Kind::transient, "the server is read-only");
  }
  return connection;
}

}  // namespace onceguard::stores::postgres
