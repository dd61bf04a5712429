#include "stores/sql/server.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/crypto.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "stores/sql/pool.hpp"
#include "stores/sql/table.hpp"

namespace onceguard::stores::sql {
namespace {

// Also how often an idle connection is tested, and kept from the server's idle time-out.
constexpr Duration tidy_interval{1000};

class ServerSession final : public Session {
 public:
  // Sessions start at different hosts, so that one that hangs does not hold up them all.
  ServerSession(Dialect dialect, std::vector<net::Endpoint> hosts, std::size_t number,
                std::shared_ptr<std::atomic<bool>> lacked_table)
      : lacked_table_(std::move(lacked_table)),
        dialect_(std::move(dialect)),
        hosts_(std::move(hosts)),
        host_(number % hosts_.size()),
        checks_durability_(number == 0) {
    // Tag the COMMIT too, since MySQL lists only the running statement and not the whole query.
    dialect_.commit.insert(0, tag_);
  }

  void run(std::span<Step> steps, const Task& before_commit) override {
    with_table([&](Table table) { table.run(steps, before_commit); });
  }

  core::ScanPage scan(const core::ScanRequest& request) override {
    core::ScanPage page;
    with_table([&](Table table) { page = table.scan(request); });
    page.was_unshared = *lacked_table_;
    return page;
  }

  Duration tidy() override {
    bool more = false;
    with_table([&](Table table) { more = table.remove_expired(); });
    return more ? Duration::zero() : tidy_interval;
  }

 private:
  void with_table(const std::function<void(Table)>& use) {
    if (!connection_) connect_to_any_host();
    try {
      use({*connection_, dialect_});
    } catch (const Failure& failure) {
      // Closing the connection also rolls back, and ensures that a late answer is not mistaken for
      // the next query's.
      if (!failure.is_refusal() || !rolls_back()) hang_up();
      throw;
    } catch (const std::out_of_range&) {
      hang_up();
      throw Failure(Failure::Kind::uncertain, "the database sent rows of an unexpected shape");
    }
  }

  void hang_up() {
    std::exchange(connection_, nullptr)->hang_up();
    has_hung_up_ = true;
  }

  bool rolls_back() {
    try {
      connection_->query("ROLLBACK");
      return true;
    } catch (const Failure&) {
      return false;
    }
  }

  void connect_to_any_host() {
    for (std::size_t tried = 1; !connection_; ++tried) {
      try {
        connect(hosts_[host_]);
      } catch (const Failure& failure) {
        if (tried == hosts_.size()) throw Failure(Failure::Kind::transient, failure.what());
        host_ = (host_ + 1) % hosts_.size();
      }
    }
  }

  void connect(const net::Endpoint& host) {
    connection_ = dialect_.connect(host);
    connection_->set_tag(tag_);
    try {
      if (has_hung_up_ && still_runs_earlier_query()) {
        throw Failure(Failure::Kind::transient,
                      "an earlier query still waits in the database, for a lock or a standby");
      }
      Table{*connection_, dialect_}.ensure_schema([this] { *lacked_table_ = true; });
      if (checks_durability_) warn_of_lax_settings();
    } catch (const Failure&) {
      hang_up();
      throw;
    }
  }

  // A server does not notice a closed connection while its query is blocked. If the session
  // reconnected and carried on, each time-out would leave another connection behind, until the
  // server ran out of them.
  bool still_runs_earlier_query() {
    try {
      return !connection_->query(concat({dialect_.find_running, "'", tag_, "%'"})).empty();
    } catch (const Failure& failure) {
      // The user may not list running queries, but can still use the table.
      if (failure.is_refusal()) return false;
      throw;
    }
  }

  void warn_of_lax_settings() {
    for (const Row& setting : connection_->query(dialect_.find_lax_setting)) {
      log::warn("a crash of the database can lose claims, and their work may then run again",
                {{"setting", setting.at(0)}});
    }
    checks_durability_ = false;
  }

  const std::string tag_ = concat({"/* onceguard ", to_hex(bytes_of(random_digest())), " */ "});
  // Set by the first session of the pool that finds no table.
  std::shared_ptr<std::atomic<bool>> lacked_table_;
  Dialect dialect_;
  std::vector<net::Endpoint> hosts_;
  std::size_t host_;
  bool checks_durability_;
  bool has_hung_up_ = false;
  std::unique_ptr<ServerConnection> connection_;
};

void require_readable(std::string_view setting, const std::string& path) {
  if (path.empty() || access(path.c_str(), R_OK) == 0) return;
  const std::string cause = std::generic_category().message(errno);
  throw OpenError(concat({setting, ": cannot read ", path, ": ", cause}));
}

}  // namespace

std::unique_ptr<Backend> open_on_server(std::string_view shown_url, const ServerSettings& settings,
                                        const Dialect& dialect) {
  if (settings.tls) {
    require_readable("tls_ca", settings.tls->ca_file);
    require_readable("tls_cert", settings.tls->certificate_file);
    require_readable("tls_key", settings.tls->key_file);
  }
  std::vector<std::unique_ptr<Session>> sessions;
  const auto lacked_table = std::make_shared<std::atomic<bool>>(false);
  sessions.reserve(settings.pool_size);
  for (std::size_t number = 0; number < settings.pool_size; ++number) {
    sessions.push_back(
        std::make_unique<ServerSession>(dialect, settings.hosts, number, lacked_table));
  }
  return make_pool(std::string{shown_url}, std::move(sessions), settings.timeout);
}

}  // namespace onceguard::stores::sql
