#include "history/consultation.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/snapshot.hpp"

namespace onceguard::history {
namespace {

using core::Command;
using core::Reply;

// The first search for records of release 0.1 stops after this many pages, and assumes some exist.
constexpr int most_pages = 20;
constexpr int most_swaps = 16;
// Gateways of release 0.1 do not register, so we assume that they may serve for this much longer.
constexpr Duration longest_upgrade = std::chrono::hours{24};
// The same for a store without records, which most likely never had one, and should not pay for
// long.
constexpr Duration usual_upgrade = std::chrono::hours{1};

class Consultation : public std::enable_shared_from_this<Consultation> {
 public:
  Consultation(core::Store& store, const Applicant& applicant, Access access,
               std::function<void(Consulted)> callback)
      : store_(store), applicant_(applicant), access_(access), callback_(std::move(callback)) {}

  void start() {
    result_.began_at = Clock::now();
    send({.kind = Command::Kind::clock, .key = applicant_.key}, &Consultation::on_time);
  }

 private:
  void send(Command command, void (Consultation::*next)(const Reply&)) {
    store_.submit(std::move(command), [self = shared_from_this(), next](const Reply& reply) {
      reply.failed() ? self->callback_({reply}) : (*self.*next)(reply);
    });
  }

  void on_time(const Reply& reply) {
    result_.now = Duration{reply.number};
    send({.kind = Command::Kind::read, .key = applicant_.key}, &Consultation::on_register);
  }

  void on_register(const Reply& reply) {
    stored_ = reply.value;
    result_.known =
        stored_.empty() ? Register{random_digest(), result_.now} : decode_register(stored_);
    if (!result_.known) return callback_(std::move(result_));
    const std::vector<Entry>& entries = result_.known->entries;
    is_first_look_ = std::ranges::none_of(entries, applicant_.has_looked);
    const bool follows_a_break = std::ranges::all_of(entries, [this](const Entry& entry) {
      return result_.now >= entry.served_at + serving_time;
    });
    if (prefixes().empty() || !(is_first_look_ || follows_a_break))
      return write(/*has_records_of_0_1=*/false);
    scan({}, most_pages);
  }

  const std::vector<std::string>& prefixes() const {
    return is_first_look_ ? applicant_.id_prefixes : applicant_.telltale_prefixes;
  }

  void scan(std::string cursor, int pages_left) {
    store_.scan(
        {.prefix = prefixes().size() == 1 ? prefixes().front() : "", .cursor = std::move(cursor)},
        [self = shared_from_this(), pages_left](const core::ScanPage& page) {
          self->on_page(page, pages_left - 1);
        });
  }

  void on_page(const core::ScanPage& page, int pages_left) {
    if (!page.error.empty()) return callback_({Reply{.error = page.error}});
    was_unshared_ = page.was_unshared;
    const bool has_one = std::ranges::any_of(page.entries, [this](const auto& entry) {
      const core::Snapshot seen = core::read_head_snapshot(entry.head);
      const std::string prefix = entry.key.substr(0, entry.key.find(':') + 1);
      return seen.holds_work() && !seen.record.sender && std::ranges::count(prefixes(), prefix) > 0;
    });
    if (has_one || page.next.empty()) return write(has_one);
    pages_left > 0 ? scan(page.next, pages_left) : write(/*has_records_of_0_1=*/is_first_look_);
  }

  void write(bool has_records_of_0_1) {
    if (!result_.known) return;
    Register& known = *result_.known;
    if (has_records_of_0_1 || is_first_look_) enter_release(known, has_records_of_0_1);
    if (!applicant_.lives.empty())
      enter(known,
            entry_for(applicant_.description, applicant_.lives, result_.now, applicant_.process));
    std::string bytes = encode(known);
    if (access_ == Access::read || bytes == stored_) return read_former_namespace();
    send({.kind = Command::Kind::swap,
          .key = applicant_.key,
          .expected = stored_,
          .or_absent = stored_.empty(),
          .value = std::move(bytes),
          .ttl = longest_duration,
          .starts_work = true},
         &Consultation::on_swap);
  }

  void enter_release(Register& known, bool has_records) const {
    Entry entry = entry_for(applicant_.description_in_0_1, applicant_.lives, result_.now, {});
    for (std::size_t at = 0; at < entry.until.size(); ++at) {
      const bool may_serve = has_records || !was_unshared_ || applicant_.issues_tokens[at];
      entry.until[at] = may_serve
                            ? entry.until[at] + (has_records ? longest_upgrade : usual_upgrade)
                            : Duration{};
    }
    if (entry.is_live_at(result_.now)) enter(known, std::move(entry));
  }

  void on_swap(const Reply& reply) {
    if (reply.status == Reply::Status::applied) return read_former_namespace();
    if (++swaps_ < most_swaps) return on_register(reply);
    callback_({Reply{.error = "the register of configs keeps changing"}});
  }

  void read_former_namespace() {
    if (!applicant_.former_key) return callback_(std::move(result_));
    send({.kind = Command::Kind::read, .key = *applicant_.former_key},
         &Consultation::on_former_register);
  }

  void on_former_register(const Reply& reply) {
    result_.of_former_namespace = reply.value.empty() ? Register{} : decode_register(reply.value);
    if (!result_.of_former_namespace) result_.known.reset();
    callback_(std::move(result_));
  }

  core::Store& store_;
  const Applicant& applicant_;
  const Access access_;
  std::function<void(Consulted)> callback_;
  Consulted result_;
  std::string stored_;
  bool is_first_look_ = false;
  bool was_unshared_ = false;
  int swaps_ = 0;
};

}  // namespace

void consult(core::Store& store, const Applicant& applicant, Access access,
             std::function<void(Consulted)> callback) {
  std::make_shared<Consultation>(store, applicant, access, std::move(callback))->start();
}

}  // namespace onceguard::history
