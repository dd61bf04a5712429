#include "recovery/scan_cursor.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace onceguard::recovery {
namespace {

constexpr std::size_t keys_in_a_page = 500;
// Sharing a place costs a write, so a shared step is longer.
constexpr int pages_in_a_shared_step = 4;
constexpr Duration shared_place_lasts = std::chrono::minutes{10};

}  // namespace

void ScanCursor::step(const std::string& shared_key, core::Store::ScanCallback callback) {
  if (shared_key.empty()) return read_pages(1, {}, std::move(callback));
  const auto on_read = [this, shared_key,
                        callback = std::move(callback)](const core::Reply& reply) {
    if (reply.failed()) return callback({.error = reply.error});
    // Only news counts. If the store takes no writes, this process goes on from its own place.
    if (reply.value != shared_) cursor_ = shared_ = reply.value;
    read_pages(pages_in_a_shared_step, {}, [this, shared_key, callback](core::ScanPage pages) {
      publish(shared_key);
      callback(std::move(pages));
    });
  };
  store_.submit({.kind = core::Command::Kind::read, .key = shared_key}, on_read);
}

void ScanCursor::read_pages(int count, core::ScanPage so_far, core::Store::ScanCallback callback) {
  auto on_page = [this, count, so_far = std::move(so_far),
                  callback = std::move(callback)](core::ScanPage page) mutable {
    if (page.error.empty() || page.bad_cursor) cursor_ = page.next;
    std::ranges::move(so_far.entries, std::back_inserter(page.entries));
    if (count == 1 || !page.error.empty() || cursor_.empty()) return callback(std::move(page));
    read_pages(count - 1, std::move(page), std::move(callback));
  };
  store_.scan({.cursor = cursor_, .effort = keys_in_a_page}, std::move(on_page));
}

// If another process has moved on meanwhile, its place stands.
void ScanCursor::publish(const std::string& shared_key) {
  if (cursor_ == shared_) return;
  store_.submit({.kind = core::Command::Kind::swap,
                 .key = shared_key,
                 .expected = shared_,
                 .or_absent = shared_.empty(),
                 .value = cursor_,
                 .ttl = shared_place_lasts},
                [this, written = cursor_](const core::Reply& reply) {
                  if (reply.status == core::Reply::Status::applied) shared_ = written;
                });
}

}  // namespace onceguard::recovery
