#include "c_api/sqlite_file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <utility>

#include "base/percent.hpp"
#include "base/text.hpp"

namespace onceguard::c_api {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view sqlite_scheme = "sqlite:";

using FileId = std::pair<dev_t, ino_t>;

std::optional<FileId> id_of_file(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

bool is_open_in_this_process(const FileId& file) {
  std::error_code no_proc;
  return std::ranges::any_of(
      fs::directory_iterator{"/proc/self/fd", no_proc},
      [&](const fs::directory_entry& descriptor) { return id_of_file(descriptor) == file; });
}

}  // namespace

std::string with_absolute_path(std::string_view url) {
  if (!istarts_with(url, sqlite_scheme)) return std::string{url};
  url.remove_prefix(sqlite_scheme.size());
  std::string absolute{sqlite_scheme};
  if (!url.starts_with('/') && !istarts_with(url, "%2f")) {
    for (const char c : (fs::current_path() / "").string())
      c == '%' || c == '?' ? append_hex(absolute += '%', {&c, 1}) : absolute.push_back(c);
  }
  return absolute += url;
}

std::unique_ptr<stores::Backend> open_unless_the_host_has(std::string_view url) {
  if (!url.starts_with(sqlite_scheme)) return stores::open_backend(url);
  std::string_view rest = url.substr(sqlite_scheme.size());
  const std::string path = percent_decode(take_until(rest, '?')).value_or("");
  static std::set<FileId> opened_by_us;
  if (const auto file = id_of_file(path);
      file && !opened_by_us.contains(*file) && is_open_in_this_process(*file)) {
    throw stores::OpenError(concat({"cannot use ", path,
                                    ": this process has it open through another copy of SQLite; "
                                    "give onceguard a file of its own"}));
  }
  std::unique_ptr<stores::Backend> backend = stores::open_backend(url);
  if (const auto file = id_of_file(path)) opened_by_us.insert(*file);
  return backend;
}

}  // namespace onceguard::c_api
