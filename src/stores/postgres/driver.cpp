#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "stores/postgres/connection.hpp"

namespace onceguard::stores::postgres {
namespace {

Settings parse(std::string_view text) {
  ServerUrl url = parse_server_url(text);
  Settings settings{sql::take_server_settings(url, 5432)};
  // Hosted databases hand out URLs with libpq's own setting.
  const std::optional<std::string> sslmode = url.settings.take_text("sslmode");
  url.settings.reject_the_rest();
  if (sslmode) {
    constexpr std::array modes{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"};
    settings.sslmode = to_lower(*sslmode);
    if (std::find(modes.begin(), modes.end(), settings.sslmode) == modes.end()) {
      throw OpenError("sslmode must be disable, allow, prefer, require, verify-ca or verify-full");
    }
    if (settings.tls &&
        !settings.sslmode.starts_with(settings.tls->verify ? "verify" : "require")) {
      throw OpenError("sslmode contradicts the tls settings; give only one of them");
    }
  } else if (settings.tls) {
    settings.sslmode = settings.tls->verify ? "verify-full" : "require";
  }
  return settings;
}

sql::Dialect dialect_for(const Settings& settings) {
  const std::string table = settings.quoted_table("\"");
  const std::string timeout = std::to_string(settings.timeout.count());
  // statement_timestamp() is when the round trip began, and clock_timestamp() alone would keep the
  // planner from using an index.
  const std::string now = "(SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint)";
  return {
      .connect = [settings](const net::Endpoint& host) { return connect(settings, host); },
      .table = table,
      .read_schema_mark = concat({"SELECT obj_description(oid, 'pg_class') FROM pg_class "
                                  "WHERE oid = to_regclass('",
                                  table, "')"}),
      .create_table = concat(
          {"BEGIN; CREATE TABLE ", table, " (record_key bytea PRIMARY KEY, value bytea NOT NULL,",
           " expires_at bigint NOT NULL); CREATE INDEX ON ", table,
           " (expires_at); COMMENT ON TABLE ", table, " IS '", sql::schema_mark, "'; COMMIT"}),
      .find_lax_setting =
          "SELECT name FROM unnest(ARRAY['fsync', 'synchronous_commit']) AS name "
          "WHERE current_setting(name) = 'off'",
      .find_running =
          "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE state = 'active'"
          " AND pid <> pg_backend_pid() AND query LIKE ",
      // The time-outs free the locks of a gateway that is frozen or cut off. The planner must not
      // scan the whole table, even if it was small when it was last analysed. Every setting is
      // local to the transaction, as poolers such as PgBouncer require.
      .begin = concat({"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = ",
                       timeout, "; SET LOCAL idle_in_transaction_session_timeout = ", timeout,
                       "; SET LOCAL enable_seqscan = off"}),
      .before_read = concat({"SET LOCAL statement_timeout = ", timeout, "; "}),
      .now = now,
      .before_hex = "E'\\\\x",
      .after_hex = "'::bytea",
      // Read the clock once for all rows. A subquery in each row would be planned separately.
      .before_offers = concat(
          {"SELECT k, v, CASE WHEN v = '' THEN 0 ELSE lifetime + ", now, " END FROM (VALUES "}),
      .after_offers = ") AS offers (k, v, lifetime)",
      .or_lock = " ON CONFLICT (record_key) DO UPDATE SET expires_at = 0 WHERE false",
      .or_replace =
          " ON CONFLICT (record_key) DO UPDATE"
          " SET value = excluded.value, expires_at = excluded.expires_at",
      .before_delete =
          concat({"DELETE FROM ", table, " WHERE record_key = ANY (ARRAY(SELECT record_key FROM ",
                  table, " WHERE "}),
      .after_delete = " FOR UPDATE SKIP LOCKED))",
  };
}

Opener driver(std::string_view url) {
  const Settings settings = parse(url);
  return std::bind_front(sql::open_on_server, printable_url(url), settings, dialect_for(settings));
}

}  // namespace

extern "C" const bool onceguard_store_postgres =
    register_driver("postgres", driver) && register_driver("postgresql", driver);

}  // namespace onceguard::stores::postgres
