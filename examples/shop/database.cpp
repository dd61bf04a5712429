#include "database.hpp"

#include <cctype>
#include <new>
#include <regex>
#include <stdexcept>
#include <utility>

#include <onceguard/sql/mysql.hpp>
#include <onceguard/sql/postgres.hpp>
#include <onceguard/sql/sqlite.hpp>

namespace shop {
namespace {

using Open = std::shared_ptr<sql::Connection>;

// A connection that keeps its handle open for as long as it lives.
template <class Connection, class Handle>
Open owning(const std::shared_ptr<Handle>& handle) {
  return {new Connection{handle.get()}, [handle](const Connection* view) { delete view; }};
}

[[noreturn]] void cannot_connect(const char* cause) {
  throw sql::Error(sql::ErrorKind::connection_lost, cause);
}

Open connect_sqlite(const std::string& url) {
  const std::string path = url.substr(url.find(':') + 1);
  sqlite3* opened = nullptr;
  const int status = sqlite3_open(path.c_str(), &opened);
  const std::shared_ptr<sqlite3> handle{opened, sqlite3_close};
  if (status != SQLITE_OK) cannot_connect(sqlite3_errstr(status));
  sqlite3_busy_timeout(opened, 5000);
  Open connection = owning<sql::SqliteConnection>(handle);
  if (connection->execute("PRAGMA journal_mode = WAL").rows.at(0).text(0) != "wal") {
    throw std::invalid_argument("--database must name a file, as in sqlite:shop.db");
  }
  return connection;
}

Open connect_postgres(const std::string& url) {
  // libpq's own complaint would quote the password.
  PQconninfoOption* parsed = PQconninfoParse(url.c_str(), nullptr);
  if (parsed == nullptr) throw std::invalid_argument("--database is not a valid PostgreSQL URL");
  PQconninfoFree(parsed);

  const char* const names[] = {"connect_timeout", "client_encoding", "dbname", nullptr};
  const char* const values[] = {"5", "UTF8", url.c_str(), nullptr};
  const std::shared_ptr<PGconn> handle{PQconnectdbParams(names, values, 1), PQfinish};
  if (PQstatus(handle.get()) != CONNECTION_OK) cannot_connect(PQerrorMessage(handle.get()));
  // Or "already exists, skipping" is printed at each start.
  PQsetNoticeProcessor(
      handle.get(), [](void*, const char*) {}, nullptr);
  return owning<sql::PostgresConnection>(handle);
}

// Each '%' must start an escape.
std::string unescaped(std::string text) {
  for (auto at = text.find('%'); at != std::string::npos; at = text.find('%', at + 1)) {
    text.replace(at, 3, 1, static_cast<char>(std::stoi(text.substr(at + 1, 2), nullptr, 16)));
  }
  return text;
}

Open connect_mysql(const std::string& url) {
  enum Part { user = 1, password, host, ipv6_host, port, name };
  const std::regex form{
      R"(\w+://(?:([^:]*)(?::(.*))?@)?(?:([^@:/?[]+)|\[(.+)\])(?::(\d{1,5}))?(?:/([^@?]*))?)"};
  std::smatch parts;
  if (!std::regex_match(url, parts, form) ||
      std::regex_search(url, std::regex{"%(?![[:xdigit:]]{2})"})) {
    throw std::invalid_argument("--database must be like mysql://user:password@host:3306/name");
  }
  const auto part = [&](Part which) { return unescaped(parts[which]); };
  const std::shared_ptr<MYSQL> handle{mysql_init(nullptr), mysql_close};
  if (!handle) throw std::bad_alloc{};
  const unsigned seconds = 5;
  const unsigned protocol = MYSQL_PROTOCOL_TCP;
  mysql_options(handle.get(), MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
  mysql_options(handle.get(), MYSQL_OPT_PROTOCOL, &protocol);
  mysql_options(handle.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
  if (mysql_real_connect(handle.get(), (part(host) + part(ipv6_host)).c_str(), part(user).c_str(),
                         part(password).c_str(), part(name).c_str(),
                         parts[port].matched ? std::stoi(parts[port]) : 3306, nullptr,
                         0) == nullptr) {
    cannot_connect(mysql_error(handle.get()));
  }
  return owning<sql::MysqlConnection>(handle);
}

}  // namespace

Database::Database(std::string url) : url_{std::move(url)}, free_(8) {
  const std::size_t colon = url_.find(':');
  std::string scheme = colon == url_.npos ? "" : url_.substr(0, colon);
  for (char& c : scheme) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  url_.replace(0, scheme.size(), scheme);
  if (scheme == "sqlite") {
    connect_ = connect_sqlite;
    spelling_ = {"INTEGER PRIMARY KEY", "TEXT", "SELECT last_insert_rowid()"};
    // SQLite has one writer, and a queue here is fairer than its polling for the lock.
    free_.resize(1);
  } else if (scheme == "postgres" || scheme == "postgresql") {
    connect_ = connect_postgres;
    spelling_ = {"BIGSERIAL PRIMARY KEY", "TEXT", "SELECT lastval()"};
  } else if (scheme == "mysql" || scheme == "mariadb") {
    connect_ = connect_mysql;
    spelling_ = {"BIGINT AUTO_INCREMENT PRIMARY KEY", "VARBINARY(256)", "SELECT LAST_INSERT_ID()"};
  } else {
    throw std::invalid_argument("--database must start with sqlite:, postgres:// or mysql://");
  }
}

void Database::use(const std::function<void(sql::Connection&)>& work) {
  struct Loan {
    Database& pool;
    Slot slot;
    ~Loan() { pool.give_back(std::move(slot)); }
  } loan{*this, take()};

  if (!loan.slot) loan.slot = connect_(url_);
  try {
    work(*loan.slot);
  } catch (const sql::Error& error) {
    using enum sql::ErrorKind;
    if (error.kind() == connection_lost || error.kind() == commit_unknown) loan.slot.reset();
    throw;
  }
}

Database::Slot Database::take() {
  std::unique_lock lock{mutex_};
  returned_.wait(lock, [&] { return !free_.empty(); });
  Slot slot = std::move(free_.back());
  free_.pop_back();
  return slot;
}

void Database::give_back(Slot slot) {
  const std::lock_guard lock{mutex_};
  free_.push_back(std::move(slot));
  returned_.notify_one();
}

}  // namespace shop
