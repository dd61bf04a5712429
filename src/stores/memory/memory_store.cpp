#include "stores/memory/memory_store.hpp"

#include <array>
#include <atomic>
#include <string>

#include "base/text.hpp"
#include "stores/memory/shard.hpp"
#include "stores/priority.hpp"
#include "stores/url.hpp"

namespace onceguard::stores {
namespace {

using core::Command;
using core::Reply;
using memory::HashedKey;
using memory::Item;
using memory::Shard;

Duration time_left_of(const Item& item, TimePoint now) {
  return std::chrono::ceil<Duration>(item.expires_at() - now);
}

class MemoryStore final : public core::Store {
 public:
  explicit MemoryStore(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  void submit(Command command, Callback callback) override { callback(answer(command)); }

  Reply answer(const Command& command) {
    const TimePoint now = Clock::now();
    Reply reply = execute(command, now);
    if (reply.failed() && make_room(Item::cost(command.key, command.value), now)) {
      reply = execute(command, now);
    }
    return reply;
  }

  void scan(core::ScanRequest request, ScanCallback callback) override {
    auto index = parse_integer<std::size_t>(request.cursor.empty() ? "0" : request.cursor.c_str());
    if (!index || *index >= shards_.size()) {
      return callback({.error = "the cursor is not one of this store's", .bad_cursor = true});
    }
    core::ScanPage page{.was_unshared = true};
    const TimePoint now = Clock::now();
    std::size_t seen = 0;
    do {
      Shard& shard = shards_[*index];
      const std::lock_guard lock{shard.mutex};
      seen += shard.items.size();
      for (const Item& item : shard.items) {
        if (item.expires_at() <= now || !item.key().starts_with(request.prefix)) continue;
        page.entries.push_back({std::string{item.key()},
                                std::string{item.value().substr(0, core::ScanRequest::head_size)},
                                time_left_of(item, now)});
      }
    } while (++*index < shards_.size() && seen < request.effort);
    if (*index < shards_.size()) page.next = std::to_string(*index);
    callback(std::move(page));
  }

 private:
  Reply execute(const Command& command, TimePoint now) {
    if (command.kind == Command::Kind::clock) {
      const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
      return {.status = Reply::Status::applied,
              .number = std::chrono::floor<Duration>(since_epoch).count()};
    }
    const HashedKey key{command.key, std::hash<std::string_view>{}(command.key)};
    Shard& shard = shards_[key.hash % shards_.size()];
    const std::lock_guard lock{shard.mutex};
    const Item* item = find_live(shard, key, now);

    if (command.kind == Command::Kind::increment) {
      const std::int64_t count =
          item ? parse_integer<std::int64_t>(item->value()).value_or(0) + 1 : 1;
      const Duration ttl = item ? time_left_of(*item, now) : command.ttl;
      const std::string text = std::to_string(count);
      if (!has_room(key, item, text)) return full();
      Reply reply = write(shard, key, item, text, item ? item->expires_at() : now + ttl, now);
      reply.number = count;
      reply.time_left = ttl;
      return reply;
    }
    const bool is_swap = command.kind == Command::Kind::swap;
    const bool matches = item ? is_swap && item->value() == command.expected
                              : command.kind == Command::Kind::insert ||
                                    (is_swap && (command.or_absent || command.expected.empty()));
    if (matches) {
      if (!(item && is_small_swap(command)) && !has_room(key, item, command.value)) return full();
      return write(shard, key, item, command.value, now + command.ttl, now);
    }
    if (!item) return {.status = Reply::Status::found};
    return {.status = Reply::Status::found,
            .value = std::string{item->value()},
            .time_left = time_left_of(*item, now)};
  }

  const Item* find_live(Shard& shard, HashedKey key, TimePoint now) {
    const auto found = shard.items.find(key);
    if (found == shard.items.end()) return nullptr;
    if (found->expires_at() > now) return &*found;
    bytes_ -= found->cost();
    shard.items.erase(found);
    return nullptr;
  }

  bool has_room(HashedKey key, const Item* item, std::string_view value) const {
    const std::size_t old_cost = item ? item->cost() : 0;
    const std::size_t new_cost = value.empty() ? 0 : Item::cost(key.text, value);
    return new_cost <= old_cost ||
           bytes_ + new_cost - old_cost <= (item ? max_bytes_ : new_key_limit());
  }

  static Reply full() {
    return {.error = "the memory store is full; raise its max_size", .full = true};
  }

  Reply write(Shard& shard, HashedKey key, const Item* item, std::string_view value,
              TimePoint expires_at, TimePoint now) {
    bytes_ += (value.empty() ? 0 : Item::cost(key.text, value)) - (item ? item->cost() : 0);
    if (value.empty()) {
      shard.items.erase(key);
    } else if (item) {
      item->assign(key.text, value, expires_at);
    } else {
      shard.items.insert(Item{key, value, expires_at});
    }
    shard.next_expiry = std::min(shard.next_expiry, expires_at);
    // A larger shard is swept less often, so that the cost for each write is constant.
    if (++shard.writes_since_sweep > shard.items.size() / 4 + 4) bytes_ -= shard.sweep(now);
    return {.status = Reply::Status::applied};
  }

  std::size_t new_key_limit() const { return max_bytes_ - max_bytes_ / 10; }

  // Sweeps until a new key of this cost fits. False if nothing had expired.
  bool make_room(std::size_t cost, TimePoint now) {
    bool freed_any = false;
    for (std::size_t visited = 0; visited < shards_.size(); ++visited) {
      Shard& shard = shards_[next_to_sweep_++ % shards_.size()];
      const std::lock_guard lock{shard.mutex};
      const std::size_t freed = shard.sweep(now);
      freed_any = freed_any || freed > 0;
      if ((bytes_ -= freed) + cost < new_key_limit()) return true;
    }
    return freed_any;
  }

  const std::size_t max_bytes_;
  std::atomic<std::size_t> bytes_{0};
  std::atomic<std::size_t> next_to_sweep_{0};
  std::array<Shard, 1024> shards_;
};

// The memory store answers inline, so every loop can use the same one.
class Borrowed final : public core::Store {
 public:
  explicit Borrowed(MemoryStore& store) : store_(store) {}

  void submit(Command command, Callback callback) override { callback(store_.answer(command)); }
  void scan(core::ScanRequest request, ScanCallback callback) override {
    store_.scan(std::move(request), std::move(callback));
  }

 private:
  MemoryStore& store_;
};

class MemoryBackend final : public Backend {
 public:
  explicit MemoryBackend(std::size_t max_bytes) : store_(max_bytes) {}

  core::Store& shared() override { return store_; }
  std::unique_ptr<core::Store> on_loop(net::Loop& /*loop*/) override {
    return std::make_unique<Borrowed>(store_);
  }
  bool answers_at_once() const override { return true; }

 private:
  MemoryStore store_;
};

}  // namespace

std::unique_ptr<core::Store> make_memory_store(std::size_t max_bytes) {
  return std::make_unique<MemoryStore>(max_bytes);
}

Opener memory_driver(std::string_view url) {
  const std::string_view name = take_until(url, '?');
  if (!iequals(name, "memory") && !iequals(name, "memory:") && !iequals(name, "memory://")) {
    throw OpenError("the memory store takes no name: write memory or memory?max_size=1GiB");
  }
  UrlSettings settings{url};
  const std::size_t max_size = settings.take_size("max_size").value_or(512 << 20);
  settings.reject_the_rest();
  return [max_size] { return std::make_unique<MemoryBackend>(max_size); };
}

}  // namespace onceguard::stores
