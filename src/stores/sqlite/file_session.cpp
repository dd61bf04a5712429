#include "stores/sqlite/file_session.hpp"

#include <utility>

#include "stores/sqlite/records.hpp"
#include "stores/sqlite/schema.hpp"
#include "stores/sqlite/write_lock.hpp"

namespace onceguard::stores::sqlite {
namespace {

using core::Command;

// How long commands wait for each of tidy()'s two chores.
constexpr Duration chore_time{3};
constexpr Duration busy_tidy_interval{20};
constexpr Duration idle_tidy_interval{250};

sql::Instant wall_clock() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
}

class FileSession final : public sql::Session {
 public:
  FileSession(const std::string& path, std::optional<std::size_t> max_size)
      : database_(open_store_file(path)),
        lock_(database_, sqlite3_db_filename(database_.handle(), "main")) {
    if (max_size) max_pages_ = *max_size / database_.number("PRAGMA page_size");
    // The first reading is the long one, so do it without holding up other writers.
    index_.catch_up();
  }

  void run(std::span<sql::Step> steps, const Task& before_commit) override {
    const RollbackGuard guard{database_};
    const sql::Instant now = begin();
    const bool full = is_full();
    for (sql::Step& step : steps) run_step(step, now, full);
    index_.save();
    before_commit();
    lock_.commit();
    ran_commands_ = true;
  }

  core::ScanPage scan(const core::ScanRequest& request) override {
    const RollbackGuard guard{database_};
    database_.execute("BEGIN");
    index_.catch_up();
    return records_.scan(request, wall_clock());
  }

  Duration tidy() override {
    const RollbackGuard guard{database_};
    const sql::Instant now = begin();
    bool more = index_.merge(now, count_pages_.number(), Clock::now() + chore_time);
    for (const TimePoint time_up = Clock::now() + chore_time; records_.remove_expired(now) > 0;) {
      if (Clock::now() < time_up) continue;
      more = true;
      break;
    }
    lock_.commit();
    if (more) return Duration::zero();
    return std::exchange(ran_commands_, false) ? busy_tidy_interval : idle_tidy_interval;
  }

 private:
  // The clock is read under the lock, so it runs forward from one writer to the next.
  sql::Instant begin() {
    lock_.begin();
    index_.catch_up();
    return wall_clock();
  }

  bool is_full() {
    return max_pages_ && count_pages_.number() - count_free_pages_.number() >= *max_pages_;
  }

  void run_step(sql::Step& step, sql::Instant now, bool full) {
    const Command& command = step.command;
    const Records::Slot slot = records_.load(command.key, now, stored_);
    if (!sql::apply(command, now, stored_, step.reply)) return;
    if (slot.collides) {
      step.reply = {.error = "another live key has the same hash"};
    } else if (full && slot.id == no_row && command.kind != Command::Kind::swap) {
      // Swaps go on, so that work which has started can record its result.
      step.reply = {.error = "the database is full: it has reached max_size"};
    } else {
      records_.save(slot, command.key, stored_);
      step.writes = true;
    }
  }

  Database database_;
  WriteLock lock_;
  KeyIndex index_{database_};
  Records records_{database_, index_};
  Statement count_pages_{database_, "PRAGMA page_count"};
  Statement count_free_pages_{database_, "PRAGMA freelist_count"};
  std::optional<std::int64_t> max_pages_;
  sql::Stored stored_;  // a member, so that its buffer is used again
  bool ran_commands_ = false;
};

}  // namespace

std::unique_ptr<sql::Session> open_session(const std::string& path,
                                           std::optional<std::size_t> max_size) {
  return std::make_unique<FileSession>(path, max_size);
}

}  // namespace onceguard::stores::sqlite
