#include <random>
#include <thread>

#include "base/percent.hpp"
#include "base/text.hpp"
#include "stores/backend.hpp"
#include "stores/sql/pool.hpp"
#include "stores/sqlite/file_session.hpp"
#include "stores/url.hpp"

namespace onceguard::stores::sqlite {
namespace {

// Processes that start together on a new file take turns to look at it.
constexpr Duration longest_wait_to_open = std::chrono::seconds{5};

struct Settings {
  std::string path;
  Duration timeout{};
  std::optional<std::size_t> max_size;
};

std::string parse_path(std::string_view text) {
  if (text.starts_with("///")) {
    text.remove_prefix(2);
  } else if (text.starts_with("//")) {
    throw OpenError("a file has no host; write sqlite:relative/path or sqlite:/absolute/path");
  }
  const std::optional<std::string> path = percent_decode(text);
  if (!path) throw OpenError("the path has a '%' that starts no escape; write it as %25");
  if (path->empty()) throw OpenError("the URL names no file; write, say, sqlite:onceguard.db");
  if (path->find('\0') != std::string::npos) throw OpenError("the path holds a zero byte");
  if (*path == ":memory:") throw OpenError("for a store without a file, write just: memory");
  // SQLite would read a name that starts with "file:" as a URI.
  return path->starts_with("file:") ? concat({"./", *path}) : *path;
}

Settings parse(std::string_view url) {
  take_until(url, ':');
  Settings settings{parse_path(take_until(url, '?'))};
  UrlSettings given{url};
  settings.timeout = sql::take_timeout(given);
  settings.max_size = given.take_size("max_size");
  given.reject_the_rest();
  if (settings.max_size && *settings.max_size < (1U << 20)) {
    throw OpenError("max_size must be at least 1MiB");
  }
  return settings;
}

std::unique_ptr<sql::Session> open_patiently(const Settings& settings) {
  const TimePoint give_up = Clock::now() + std::max(settings.timeout, longest_wait_to_open);
  for (;;) {
    try {
      return open_session(settings.path, settings.max_size);
    } catch (const sql::Failure& failure) {
      if (failure.kind() != sql::Failure::Kind::transient || Clock::now() > give_up) {
        throw OpenError(concat({"cannot use ", settings.path, ": ", failure.what()}));
      }
    }
    std::this_thread::sleep_for(Duration{1 + std::random_device{}() % 20});
  }
}

Opener driver(std::string_view url) {
  return [shown_url = printable_url(url), settings = parse(url)] {
    std::vector<std::unique_ptr<sql::Session>> writer;
    writer.push_back(open_patiently(settings));
    return sql::make_pool(shown_url, std::move(writer), settings.timeout);
  };
}

}  // namespace

extern "C" const bool onceguard_store_sqlite = register_driver("sqlite", driver);

}  // namespace onceguard::stores::sqlite
