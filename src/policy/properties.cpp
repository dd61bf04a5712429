#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "base/text.hpp"
#include "formats/json_tree.hpp"
#include "formats/text_file.hpp"
#include "policy/messages.hpp"

namespace onceguard::policy {
namespace {

constexpr std::string_view blanks = " \t\f";

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
}

// A line ends in LF, CR or CRLF.
std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  skip_blanks(line);
  return line;
}

bool is_continued(std::string_view line) {
  const std::size_t backslashes = line.size() - (line.find_last_not_of('\\') + 1);
  return backslashes % 2 == 1;
}

// Takes a run of \uXXXX escapes, which JSON writes in the same way.
std::string take_unicode_escapes(std::string_view& text) {
  std::string quoted = "\"";
  for (; text.starts_with("\\u"); text.remove_prefix(std::min<std::size_t>(6, text.size())))
    quoted += text.substr(0, 6);
  formats::ParsedJson json = formats::parse_json(quoted + '"', 1);
  if (json.bad_line != 0)
    throw std::invalid_argument("\\u needs four hex digits, and a surrogate pair both its halves");
  return std::move(json.root.text);
}

// Takes text off the front, up to the first unescaped byte that is in `stops`.
std::string take_unescaped(std::string_view& text, std::string_view stops) {
  constexpr std::string_view letters = "tnrf";
  constexpr std::string_view controls = "\t\n\r\f";
  std::string out;
  while (!text.empty() && stops.find(text.front()) == std::string_view::npos) {
    if (text.starts_with("\\u")) {
      out += take_unicode_escapes(text);
      continue;
    }
    const bool escaped = text.front() == '\\' && text.size() > 1;
    const char c = text[escaped ? 1 : 0];
    text.remove_prefix(escaped ? 2 : 1);
    const std::size_t control = escaped ? letters.find(c) : std::string_view::npos;
    out += control == std::string_view::npos ? c : controls[control];
  }
  return out;
}

void add_entry(Catalogue& catalogue, std::string_view entry) {
  std::string name = take_unescaped(entry, "=: \t\f");
  skip_blanks(entry);
  if (entry.starts_with('=') || entry.starts_with(':')) entry.remove_prefix(1);
  skip_blanks(entry);
  catalogue[std::move(name)] = take_unescaped(entry, {});
}

// "messages_zh_CN.properties" gives "zh_cn", and "messages.properties" the empty tag.
std::optional<std::string> language_of(const std::filesystem::path& file) {
  constexpr std::string_view prefix = "messages_";
  const std::string stem = to_lower(file.stem().string());
  if (!iequals(file.extension().string(), ".properties")) return std::nullopt;
  if (stem == "messages") return "";
  if (!stem.starts_with(prefix)) return std::nullopt;
  std::string tag = stem.substr(prefix.size());
  std::replace(tag.begin(), tag.end(), '-', '_');
  const bool is_tag =
      !tag.empty() &&
      tag.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  return is_tag ? std::optional{tag} : std::nullopt;
}

}  // namespace

Catalogue parse_properties(std::string_view text) {
  text = formats::checked_text(text);
  Catalogue catalogue;
  for (std::size_t line_number = 1; !text.empty(); ++line_number) {
    std::string_view line = take_line(text);
    if (line.empty() || line.front() == '#' || line.front() == '!') continue;
    const std::size_t first_line = line_number;
    std::string entry;
    for (; is_continued(line); ++line_number) {
      entry += line.substr(0, line.size() - 1);
      line = take_line(text);
    }
    entry += line;
    try {
      add_entry(catalogue, entry);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(concat({std::to_string(first_line), ": ", error.what()}));
    }
  }
  return catalogue;
}

Catalogues load_catalogues(const std::string& directory) {
  std::error_code failure;
  const std::filesystem::directory_iterator files{directory, failure};
  if (failure) throw std::system_error{failure, directory};
  Catalogues catalogues;
  for (const auto& file : files) {
    const auto language = language_of(file.path());
    if (!language) continue;
    const std::string path = file.path().string();
    if (catalogues.contains(*language)) {
      throw std::runtime_error(concat({path, ": another file is for the same language"}));
    }
    try {
      catalogues[*language] = parse_properties(formats::read_file(path));
    } catch (const std::invalid_argument& error) {
      throw std::runtime_error(concat({path, ":", error.what()}));
    }
  }
  if (catalogues.empty()) {
    throw std::runtime_error(
        concat({directory, ": has no messages.properties or messages_<locale>.properties"}));
  }
  return catalogues;
}

}  // namespace onceguard::policy
