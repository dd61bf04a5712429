#include "config/setting.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <numeric>

#include "base/size.hpp"
#include "base/text.hpp"
#include "config/config.hpp"

namespace onceguard::config {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_variable_name(std::string_view name) {
  return !name.empty() &&
         to_lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == npos;
}

// `reference` is what stands between "${" and "}".
std::string value_of_variable(std::string_view reference) {
  const std::size_t dash = reference.find(":-");
  const std::string name{reference.substr(0, dash)};
  if (!is_variable_name(name)) {
    throw std::invalid_argument("write ${NAME} or ${NAME:-default}, and $${ for a plain ${");
  }
  const char* value = std::getenv(name.c_str());
  if (dash != npos && (value == nullptr || *value == 0)) {
    return std::string{reference.substr(dash + 2)};
  }
  if (value == nullptr) {
    throw std::invalid_argument(concat({"the environment variable ", name, " is not set"}));
  }
  return value;
}

std::string expand_variables(std::string_view text) {
  std::string out;
  for (auto start = text.find("${"); start != npos; start = text.find("${")) {
    const bool escaped = start > 0 && text[start - 1] == '$';
    const std::size_t end = escaped ? start + 1 : text.find('}', start);
    if (end == npos) throw std::invalid_argument("a ${ has no }; write $${ for a plain ${");
    out += text.substr(0, start);
    out += escaped ? "{" : value_of_variable(text.substr(start + 2, end - start - 2));
    text.remove_prefix(end + 1);
  }
  return out.append(text);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (to_lower(letter) == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string listed(const Names& names) {
  std::string list;
  for (const std::string_view name : names) append(list, {list.empty() ? "" : ", ", name});
  return list;
}

std::string why_unknown(std::string_view name, const Names& known) {
  if (name == "<<") return "YAML merge keys are not read; put shared settings under `defaults`";
  if (name.find_first_of(" /:") != npos) {
    return "unknown setting; quote a value that holds ',', and put a space after each ':'";
  }
  const std::string_view nearest =
      std::ranges::min(known, {}, std::bind_front(edit_distance, name));
  if (edit_distance(name, nearest) <= std::max<std::size_t>(2, name.size() / 3)) {
    return concat({"unknown setting; did you mean `", nearest, "`?"});
  }
  return concat({"unknown setting; the ones here are ", listed(known)});
}

}  // namespace

std::string Setting::say(std::string_view remark) const {
  return concat(
      {file_, ":", std::to_string(tree_->line), ": ", name_, name_.empty() ? "" : ": ", remark});
}

void Setting::fail(std::string_view cause) const {
  throw ConfigError{say(cause)};
}

std::string Setting::name_of_child(std::string_view key) const {
  return concat({name_, name_.empty() ? "" : ".", key});
}

Setting Setting::member(const Tree& child) const {
  return {file_, child, name_of_child(child.name)};
}

std::optional<Setting> Setting::child(std::string_view key) const {
  if (tree_->kind != Tree::Kind::object) return std::nullopt;
  for (const Tree& child : tree_->children) {
    if (child.name == key) return member(child);
  }
  return std::nullopt;
}

Setting Setting::nearest(std::string_view path) const {
  Setting found = *this;
  for (std::string_view rest = path; !rest.empty();) {
    const auto next = found.child(take_until(rest, '.'));
    if (!next) break;
    found = *next;
  }
  found.name_ = name_of_child(path);
  return found;
}

std::string Setting::text() const {
  if (tree_->kind == Tree::Kind::null) fail("has no value");
  if (tree_->is_container()) fail("must be one value, not a list or a section");
  return blame([this] { return expand_variables(tree_->text); });
}

std::vector<Setting> Setting::items() const {
  if (tree_->kind != Tree::Kind::array) return {*this};
  std::vector<Setting> items;
  for (const Tree& item : tree_->children) {
    items.emplace_back(file_, item, concat({name_, "[", std::to_string(items.size()), "]"}));
  }
  return items;
}

std::vector<std::string> Setting::words() const {
  std::vector<std::string> words;
  for (const Setting& item : items()) {
    if (item.tree_->kind == Tree::Kind::object) {
      item.fail("must be text; a source has no space after its ':', as in header:X-User-Id");
    }
    words.push_back(item.text());
  }
  return words;
}

std::vector<Setting> Setting::list(std::string_view key) const {
  const auto found = child(key);
  if (!found || found->tree().kind == Tree::Kind::null) return {};
  if (found->tree().kind != Tree::Kind::array) found->fail("must be a list; start each with '- '");
  return found->items();
}

bool Setting::flag() const {
  const std::string word = to_lower(text());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  fail(concat({"\"", word, "\" is not true or false"}));
}

std::int64_t Setting::number(std::int64_t least, std::int64_t most) const {
  const auto value = parse_integer<std::int64_t>(trim(text()));
  if (!value || *value < least || *value > most) {
    fail(concat(
        {"must be a whole number from ", std::to_string(least), " to ", std::to_string(most)}));
  }
  return *value;
}

Duration Setting::duration() const {
  const std::string given = text();
  if (given == "0") return {};
  const auto value = parse_duration(given);
  if (!value) fail(concat({"\"", given, "\" is no duration like 1500ms, 5s, 2m, 24h or 30d"}));
  return *value;
}

std::size_t Setting::size() const {
  const auto value = parse_size(text());
  if (!value) fail(concat({"\"", text(), "\" is no size like 512, 64KiB or 1MiB"}));
  return *value;
}

std::string Setting::file_name() const {
  const std::string given = text();
  if (given.empty()) fail("must name a file");
  return given.starts_with('/') ? given : concat({folder_of(file_), given});
}

std::size_t Setting::index_in(const Names& names) const {
  const std::string given = text();
  const auto found = std::find(names.begin(), names.end(), to_lower(trim(given)));
  if (found == names.end()) fail(concat({"\"", given, "\" is not one of ", listed(names)}));
  return static_cast<std::size_t>(found - names.begin());
}

Section::Section(Setting map, const Declarations& declarations) : map_(std::move(map)) {
  Names known(declarations.size());
  std::ranges::transform(declarations, known.begin(), &Declared::name);
  const Tree& tree = map_.tree();
  if (tree.kind != Tree::Kind::object && tree.kind != Tree::Kind::null) {
    map_.fail(concat({"must be `name: value` settings, out of ", listed(known)}));
  }
  for (const Tree& child : tree.children) {
    if (std::find(known.begin(), known.end(), child.name) == known.end()) {
      map_.member(child).fail(why_unknown(child.name, known));
    }
    const Tree& first = map_.nearest(child.name).tree();
    if (&first != &child) {
      map_.member(child).fail(concat({"is already set on line ", std::to_string(first.line)}));
    }
  }
}

Setting Section::require(std::string_view name) const {
  const auto setting = find(name);
  if (!setting) map_.nearest(name).fail("must be given");
  return *setting;
}

std::string folder_of(std::string_view file) {
  return std::filesystem::absolute(file).remove_filename().string();
}

}  // namespace onceguard::config
