#include "base/text.hpp"
#include "stores/mysql/connection.hpp"

namespace onceguard::stores::mysql {
namespace {

sql::Dialect dialect_for(const sql::ServerSettings& settings) {
  const std::string table = settings.quoted_table("`");
  const std::string schema =
      settings.schema.empty() ? "DATABASE()" : concat({"'", settings.schema, "'"});
  // UNIX_TIMESTAMP() goes through the session's time zone, and ends in 2038.
  const std::string now = "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)";
  return {
      .connect = [settings](const net::Endpoint& host) { return connect(settings, host); },
      .table = table,
      .read_schema_mark = concat(
          {"SELECT table_comment FROM information_schema.tables WHERE table_schema = ", schema,
           " AND table_name = '", settings.table, "'"}),
      // A text key would ignore letter case and trailing spaces.
      .create_table = concat({"CREATE TABLE IF NOT EXISTS ", table, " (record_key VARBINARY(",
                              std::to_string(sql::longest_key),
                              ") NOT NULL PRIMARY KEY, value LONGBLOB NOT NULL,",
                              " expires_at BIGINT NOT NULL, KEY (expires_at))",
                              " ENGINE = InnoDB COMMENT = '", sql::schema_mark, "'"}),
      // With a binary log, crash recovery rolls back commits that the log lacks, so that must be
      // synced too.
      .find_lax_setting =
          "SELECT 'innodb_flush_log_at_trx_commit' FROM DUAL "
          "WHERE @@innodb_flush_log_at_trx_commit IN (0, 2) "
          "UNION ALL SELECT 'sync_binlog' FROM DUAL WHERE @@log_bin AND @@sync_binlog <> 1",
      .find_running =
          "SELECT id FROM information_schema.processlist"
          " WHERE id <> CONNECTION_ID() AND info LIKE ",
      .begin = "BEGIN",
      .now = now,
      .before_hex = "X'",
      .after_hex = "'",
      .before_offers = "VALUES ",
      .before_lifetime = concat({now, " + "}),
      // CLIENT_FOUND_ROWS counts locked rows as written, and old versions of ProxySQL set it.
      .may_count_locked_rows = true,
      .or_lock = " ON DUPLICATE KEY UPDATE expires_at = expires_at",
      .or_replace =
          " ON DUPLICATE KEY UPDATE value = VALUES(value), expires_at = VALUES(expires_at)",
      .before_delete = concat({"DELETE ", table, " FROM ", table, " FORCE INDEX (PRIMARY) WHERE "}),
  };
}

Opener driver(std::string_view url) {
  ServerUrl parts = parse_server_url(url);
  const sql::ServerSettings settings = sql::take_server_settings(parts, 3306);
  parts.settings.reject_the_rest();
  return std::bind_front(sql::open_on_server, printable_url(url), settings, dialect_for(settings));
}

}  // namespace

extern "C" const bool onceguard_store_mysql =
    register_driver("mysql", driver) && register_driver("mariadb", driver);

}  // namespace onceguard::stores::mysql
