#include "fetch/key_feed.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "formats/text_file.hpp"

namespace onceguard::fetch {
namespace {

using namespace std::chrono_literals;

// Anyone can send a token with an unknown key id, so early fetches are rate-limited: a few at once,
// and then one for each interval.
constexpr Duration early_fetch_interval = 10s;
constexpr int early_fetches_at_once = 3;
constexpr Duration shortest_back_off = 1s;
constexpr Duration longest_back_off = 10s;

}  // namespace

std::shared_ptr<KeyFeed> KeyFeed::open(const policy::JwtRule& rule) {
  static std::mutex mutex;
  static std::vector<std::weak_ptr<KeyFeed>> feeds;
  const std::lock_guard lock{mutex};
  std::erase_if(feeds, [](const auto& feed) { return feed.expired(); });
  for (const auto& known : feeds) {
    if (auto feed = known.lock(); feed && feed->serves(rule)) return feed;
  }
  auto feed = std::make_shared<KeyFeed>(rule);
  feeds.push_back(feed);
  return feed;
}

KeyFeed::KeyFeed(policy::JwtRule rule)
    : rule_(std::move(rule)), keys_{rule_.keys}, text_(rule_.file_text) {
  thread_.loop().post([this] {
    next_fetch_.emplace(thread_.loop(), [this] { fetch(); });
    rule_.provider ? fetch() : finish(rule_.settings.refresh);
  });
}

KeyFeed::~KeyFeed() {
  thread_.stop();
}

bool KeyFeed::serves(const policy::JwtRule& rule) const {
  const auto essentials = [](const policy::JwtRule& of) {
    const policy::JwtSpec& spec = of.settings;
    return std::tie(spec.jwks, spec.ca, spec.refresh, spec.max_age, spec.timeout, of.file_text);
  };
  // A key file that has changed needs a new feed, since this rule has read it more recently.
  return essentials(rule) == essentials(rule_) && (rule.provider || version_ == 0);
}

guard::KeySource::Keys KeyFeed::keys() const {
  const std::lock_guard lock{mutex_};
  return keys_;
}

void KeyFeed::refresh(std::uint64_t known_version, Task then) {
  thread_.loop().post([this, known_version, then = std::move(then)] {
    if (version_ != known_version || (!is_fetching_ && !may_fetch_early())) return then();
    waiters_.push_back(then);
    fetch();
  });
}

bool KeyFeed::may_fetch_early() {
  const TimePoint now = Clock::now();
  const TimePoint paid_up_at = std::max(paid_up_at_, now) + early_fetch_interval;
  if (paid_up_at > now + early_fetches_at_once * early_fetch_interval) return false;
  paid_up_at_ = paid_up_at;
  return true;
}

void KeyFeed::fetch() {
  if (std::exchange(is_fetching_, true)) return;
  if (!rule_.provider) {
    try {
      return take(formats::read_file(rule_.settings.jwks), formats::SecretKeys::taken);
    } catch (const std::runtime_error& error) {
      return fail(error.what());
    }
  }
  const policy::Remote& provider = *rule_.provider;
  if (!client_) client_.emplace(thread_.loop());
  client_->send({.url = provider.url,
                 .headers = {{"Accept", "application/json, */*"}, {"User-Agent", "onceguard"}},
                 .timeout = provider.timeout,
                 .tls = provider.tls},
                [this](std::optional<http::Answer> answer, std::string_view cause) {
                  if (!answer) return fail(cause);
                  if (answer->status != 200)
                    return fail(concat({"it answered ", std::to_string(answer->status)}));
                  take(std::move(answer->body), formats::SecretKeys::skipped);
                });
}

void KeyFeed::take(std::string text, formats::SecretKeys secrets) {
  formats::KeySetPtr set = keys().set;
  // Keep the set if its text is unchanged, since a new one makes gates verify all tokens again.
  if (!set || text != text_) {
    try {
      set = std::make_shared<const formats::KeySet>(formats::parse_key_set(text, secrets));
    } catch (const std::invalid_argument& error) {
      return fail(concat({"it ", error.what()}));
    }
    text_ = std::move(text);
    log::info("read the key set", {{"keys", std::to_string(set->size())}});
    if (set->empty()) log::warn("every token is refused", {{"jwt.jwks", formats::no_usable_key}});
  }
  publish(std::move(set), /*is_stale=*/false);
  fetched_at_ = Clock::now();
  back_off_ = {};
  finish(rule_.settings.refresh);
}

void KeyFeed::fail(std::string_view cause) {
  log::warn("jwt.jwks cannot be read", {{"cause", cause}});
  const bool is_too_old = Clock::now() - fetched_at_ > rule_.settings.max_age;
  publish(is_too_old ? nullptr : keys().set, /*is_stale=*/true);
  back_off_ = std::clamp(2 * back_off_, shortest_back_off, longest_back_off);
  finish(std::min(back_off_, rule_.settings.refresh));
}

void KeyFeed::publish(formats::KeySetPtr set, bool is_stale) {
  const std::lock_guard lock{mutex_};
  if (set != keys_.set) ++version_;
  keys_ = {std::move(set), version_, is_stale};
}

void KeyFeed::finish(Duration until_next) {
  is_fetching_ = false;
  if (next_fetch_) next_fetch_->set(until_next);
  for (const Task& then : std::exchange(waiters_, {})) then();
}

}  // namespace onceguard::fetch
