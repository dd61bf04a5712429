#include "cli/commands.hpp"

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "cli/await.hpp"
#include "cli/exit_status.hpp"
#include "cli/store_choice.hpp"
#include "cli/terminal.hpp"
#include "core/record.hpp"
#include "history/register.hpp"
#include "stores/backend.hpp"

namespace onceguard::cli {
namespace {

class StoreCopy {
 public:
  StoreCopy(core::Store& from, core::Store& to) : from_(from), to_(to) {}

  // URLs cannot show this, since one store has many spellings. So see whether a key that is written
  // to one appears in the other.
  bool are_one_store() const {
    const std::string key = "~probe:" + to_hex(bytes_of(random_digest()));
    using Kind = core::Command::Kind;
    submit_all(to_,
               {{.kind = Kind::insert, .key = key, .value = "1", .ttl = std::chrono::minutes{1}}},
               "--to");
    const bool appears = !submit_all(from_, {{.key = key}}, "--from").front().value.empty();
    submit_all(to_, {{.kind = Kind::swap, .key = key, .expected = "1"}}, "--to");
    return appears;
  }

  void copy_all() {
    // About 50 MB of keys.
    constexpr std::size_t most_listed = 500'000;
    core::ScanRequest request;
    std::vector<Listed> listed;
    do {
      auto page = await<core::ScanPage>(std::mem_fn(&core::Store::scan), from_, request);
      if (!page.error.empty()) give_up("--from", page.error);
      for (core::ScanPage::Entry& entry : page.entries) {
        listed.push_back(
            {std::move(entry.key), Clock::now() + entry.time_left,
             core::decode_head(entry.head).value_or(core::Record{}).result_size.value_or(0)});
      }
      request.cursor = page.next;
      if (page.next.empty() || listed.size() >= most_listed) copy_keys(std::exchange(listed, {}));
    } while (!request.cursor.empty());
  }

  int report() const {
    print({"copied ", std::to_string(copied_), " keys; ", std::to_string(already_there_),
           " were there already"});
    if (copied_ + already_there_ + differing_ == 0)
      note({"--from is empty. It must name the old store, and --to the new one"});
    if (running_ > 0) {
      note({std::to_string(running_),
            " records were still running, so the old store has a writer, or had one a moment ago. "
            "They will turn unknown in the new one"});
    }
    if (differing_ > 0)
      note({std::to_string(differing_),
            " keys hold something else in the new store, and were left"});
    return running_ + differing_ == 0 ? exit_ok : exit_failure;
  }

 private:
  using Commands = std::vector<core::Command>;
  using Replies = std::vector<core::Reply>;

  struct Listed {
    std::string key;
    TimePoint expires_at;
    std::uint64_t result_size;
  };

  [[noreturn]] void give_up(std::string_view flag, std::string_view cause) const {
    throw Exit(exit_try_later, concat({flag, ": ", cause, "; the copy is not whole after ",
                                       std::to_string(copied_), " keys, so run it again"}));
  }

  Replies submit_all(core::Store& store, const Commands& commands, std::string_view flag) const {
    Replies replies = stores::run_all(store, commands);
    for (const core::Reply& reply : replies) {
      if (reply.failed()) give_up(flag, reply.error);
    }
    return replies;
  }

  // In batches that fit memory and a store's time-out, however large the results are.
  void copy_keys(std::vector<Listed> listed) {
    // The SQL stores keep records in the order of their expiry. In any other order, each record
    // would rewrite a page.
    std::ranges::sort(listed, {}, &Listed::expires_at);
    constexpr std::size_t most_keys = 256;
    constexpr std::size_t most_bytes = 4 << 20;
    Commands reads;
    std::uint64_t bytes = 0;
    for (Listed& one : listed) {
      reads.push_back({.kind = core::Command::Kind::read, .key = std::move(one.key)});
      bytes += one.result_size;
      if (reads.size() < most_keys && bytes < most_bytes) continue;
      copy_batch(std::exchange(reads, {}));
      bytes = 0;
    }
    copy_batch(reads);
  }

  void copy_batch(const Commands& reads) {
    Replies found = submit_all(from_, reads, "--from");
    Commands inserts;
    for (std::size_t at = 0; at < reads.size(); ++at) {
      // It has expired since it was listed.
      if (found[at].value.empty()) continue;
      inserts.push_back({.kind = core::Command::Kind::insert,
                         .key = reads[at].key,
                         .value = std::move(found[at].value),
                         .ttl = std::clamp(found[at].time_left.value_or(longest_duration),
                                           Duration{1}, longest_duration),
                         .starts_work = true});
    }
    const Replies written = submit_all(to_, inserts, "--to");
    for (std::size_t at = 0; at < inserts.size(); ++at) count(inserts[at], written[at]);
  }

  // Merges the source's register of configs with one that a gateway has already written to the
  // target. False if either value is not a register, or the target changed meanwhile.
  bool merge_registers(core::Command insert, const std::string& found) const {
    const auto copied = history::decode_register(insert.value);
    const auto own = history::decode_register(found);
    if (!copied || !own) return false;
    insert.kind = core::Command::Kind::swap;
    insert.expected = found;
    insert.value = encode(merged(*copied, *own));
    return submit_all(to_, {insert}, "--to").front().status == core::Reply::Status::applied;
  }

  void count(const core::Command& insert, const core::Reply& reply) {
    // Registers and aliases are not a user's keys, so the report leaves them out, unless a register
    // cannot be copied.
    if (insert.key.starts_with(history::register_prefix) &&
        (reply.status == core::Reply::Status::applied || merge_registers(insert, reply.value))) {
      return;
    }
    const auto record = core::decode_head(insert.value);
    if (record && record->state == core::State::alias) return;
    if (record && record->state_with(insert.ttl) == core::State::running) ++running_;
    if (reply.status == core::Reply::Status::applied) {
      ++copied_;
    } else if (reply.value == insert.value || insert.key.starts_with("~rate:") ||
               insert.key.starts_with("~guest:") || insert.key.starts_with("~session:")) {
      ++already_there_;
    } else {
      ++differing_;
      print({"differs: ", insert.key});
    }
  }

  core::Store& from_;
  core::Store& to_;
  std::size_t copied_ = 0;
  std::size_t already_there_ = 0;
  std::size_t differing_ = 0;
  std::size_t running_ = 0;
};

}  // namespace

int copy_store(const CopyOptions& options) {
  checked_url("--from", options.from);
  checked_url("--to", options.to);
  require_existing_file(options.from, "--from");
  const auto from = stores::open_backend(options.from);
  const auto to = stores::open_backend(options.to);
  StoreCopy copy{from->shared(), to->shared()};
  if (copy.are_one_store()) throw Exit(exit_usage, "--from and --to name the same store");
  copy.copy_all();
  return copy.report();
}

}  // namespace onceguard::cli
