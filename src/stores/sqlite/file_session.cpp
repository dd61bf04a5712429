#include "stores/sqlite/file_session.hpp"

#include <filesystem>
#include <utility>

#include "stores/priority.hpp"
#include "stores/sqlite/disk_space.hpp"
#include "stores/sqlite/edit.hpp"
#include "stores/sqlite/forks.hpp"
#include "stores/sqlite/open_files.hpp"
#include "stores/sqlite/records.hpp"
#include "stores/sqlite/schema.hpp"
#include "stores/sqlite/write_lock.hpp"

namespace onceguard::stores::sqlite {
namespace {

using core::Command;
using sql::Failure;

// The longest that each of tidy()'s two chores may delay commands.
constexpr Duration chore_time{3};
constexpr Duration busy_tidy_interval{50};
constexpr Duration idle_tidy_interval{250};

// Disk space that is reserved for small swaps. New keys are refused unless as much again is free
// for their results.
constexpr std::int64_t reserve = 1 << 20;
constexpr const char* disk_is_full = "the database is full: its disk has no room left";

sql::Instant wall_clock() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
}

bool is_missing(const std::string& path) {
  std::error_code unknown;
  return !std::filesystem::exists(path, unknown) && !unknown;
}

class FileSession final : public InheritableSession {
 public:
  FileSession(const std::string& path, std::optional<std::size_t> max_size)
      : made_the_file_(is_missing(path)),
        database_(open_store_file(path)),
        lock_(database_, sqlite3_db_filename(database_.handle(), "main")),
        files_(database_, path),
        max_size_(max_size) {
    // Load the journal now, in a read transaction. The first load is slow, and would otherwise hold
    // up other writers.
    const RollbackGuard guard{database_};
    begin_reading();
  }

  void run(std::span<sql::Step> steps, const Task& before_commit) override {
    again_if_full([&](bool again) {
      if (again) {
        for (sql::Step& step : steps) step = {std::move(step.command)};
      }
      run_steps(steps, before_commit);
    });
    ran_commands_ = true;
  }

  core::ScanPage scan(const core::ScanRequest& request) override {
    require_files();
    const RollbackGuard guard{database_};
    begin_reading();
    core::ScanPage page = records_.scan(request, wall_clock());
    page.was_unshared = made_the_file_;
    return page;
  }

  Duration tidy() override {
    bool more = false;
    again_if_full([&](bool again) {
      cramped_ |= again;
      more = do_chores();
    });
    if (more) return Duration::zero();
    cramped_ = false;
    return std::exchange(ran_commands_, false) ? busy_tidy_interval : idle_tidy_interval;
  }

  void leave_files_alone() override { lock_.skip_checkpoint_on_close(); }

 private:
  // Runs the transaction again after a checkpoint if the disk is full. Perhaps only the WAL could
  // not grow, and a checkpoint lets it start over.
  template <class Transaction>
  void again_if_full(const Transaction& transaction) {
    try {
      transaction(false);
    } catch (const Failure& failure) {
      if (failure.kind() != Failure::Kind::full) throw;
      lock_.checkpoint_soon();
      transaction(true);
    }
  }

  void run_steps(std::span<sql::Step> steps, const Task& before_commit) {
    const RollbackGuard guard{database_};
    const sql::Instant now = begin();
    const char* const no_room = why_full();
    bool grows = false;
    Edit edit{edit_tools_, index_};
    for (sql::Step& step : steps) {
      run_step(edit, step, now, no_room);
      grows |= step.writes && !is_small_swap(step.command);
    }
    edit.flush();
    index_.save();
    require_space(grows ? reserve : 0);
    before_commit();
    lock_.commit();
  }

  void run_step(Edit& edit, sql::Step& step, sql::Instant now, const char* no_room) {
    const Command& command = step.command;
    const Edit::Slot slot = edit.load(command.key, now, stored_);
    if (!sql::apply(command, now, stored_, step.reply)) return;
    if (slot.collides) {
      step.reply = {.error = "another live key has the same hash"};
    } else if (no_room != nullptr && slot.id == no_row && command.kind != Command::Kind::swap) {
      // Swaps go on, so that work which has started can record its result.
      step.reply = {.error = no_room, .full = true};
    } else {
      edit.save(slot, command.key, stored_);
      step.writes = true;
    }
  }

  // True if there is more to do.
  bool do_chores() {
    const RollbackGuard guard{database_};
    const sql::Instant now = begin();
    const Duration time = cramped_ ? Duration::zero() : chore_time;
    bool more = false;
    for (const TimePoint time_up = Clock::now() + time;
         !more && records_.remove_expired(now) > 0;) {
      more = Clock::now() >= time_up;
    }
    // Merging the index may need free space before it frees any. So when space is short, remove
    // expired records first.
    if (!(cramped_ && more)) {
      const TimePoint time_up = Clock::now() + time;
      if (why_full() != nullptr) {
        index_.merge_early(now, time_up);
      } else {
        more |= index_.merge(now, used_pages(), time_up);
      }
    }
    require_space(0);
    lock_.commit();
    return more;
  }

  // The clock is read under the lock, so it runs forward from one writer to the next.
  sql::Instant begin() {
    require_files();
    lock_.begin();
    index_.catch_up();
    pages_at_begin_ = count_pages_.number();
    return wall_clock();
  }

  void begin_reading() {
    database_.execute("BEGIN");
    index_.catch_up();
  }

  // Fails if the database file was deleted or replaced. Opening the new file instead would silently
  // forget every key.
  void require_files() {
    const OpenFiles::Loss loss = files_.loss();
    if (loss.cause.empty()) {
      emptied_the_wal_ = false;
      return;
    }
    if (loss.wal_replaced) {
      lock_.skip_checkpoint_on_close();
    } else if (!emptied_the_wal_) {
      // Empty the WAL, so that a file that was moved is complete, and a file put in its place gets
      // none of its pages.
      lock_.empty_the_wal();
      emptied_the_wal_ = true;
    }
    throw Failure(Failure::Kind::transient, loss.cause);
  }

  std::int64_t used_pages() { return count_pages_.number() - count_free_pages_.number(); }

  // Null while new keys are taken.
  const char* why_full() {
    const std::int64_t used = used_pages() * page_size_;
    space_.take_for_wal();
    if (!space_.take(used + 2 * reserve)) return disk_is_full;
    if (max_size_ && std::cmp_greater_equal(used, *max_size_)) {
      return "the database is full: it has reached max_size";
    }
    return nullptr;
  }

  // Throws unless the file has room for this transaction, with so many bytes to spare.
  void require_space(std::int64_t spare) {
    const std::int64_t pages = count_pages_.number();
    if ((pages > pages_at_begin_ && !space_.take(pages * page_size_)) ||
        (spare > 0 && !space_.take(used_pages() * page_size_ + spare))) {
      throw Failure(Failure::Kind::full, disk_is_full);
    }
  }

  const bool made_the_file_;
  Database database_;
  WriteLock lock_;
  OpenFiles files_;
  DiskSpace space_{database_};
  KeyIndex index_{database_};
  Records records_{database_, index_};
  Edit::Tools edit_tools_{database_};
  Statement count_pages_{database_, "PRAGMA page_count"};
  Statement count_free_pages_{database_, "PRAGMA freelist_count"};
  const std::int64_t page_size_ = database_.number("PRAGMA page_size");
  const std::optional<std::size_t> max_size_;
  std::int64_t pages_at_begin_ = 0;
  sql::Stored stored_;  // a member, so that its buffer is used again
  bool ran_commands_ = false;
  // Set after a chore failed for lack of space. Chores then run in the smallest steps.
  bool cramped_ = false;
  bool emptied_the_wal_ = false;
};

}  // namespace

std::unique_ptr<sql::Session> open_session(const std::string& path,
                                           std::optional<std::size_t> max_size) {
  return open_apart_from_forks([&] { return std::make_unique<FileSession>(path, max_size); });
}

}  // namespace onceguard::stores::sqlite
