#include "observe/path_template.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "observe/names.hpp"

namespace onceguard::observe {
namespace {

constexpr std::size_t longest_template = 200;

// What stays of a segment whatever stands before it, as in "7:cancel" and "7.json".
std::string_view ending_of(std::string_view segment) {
  constexpr std::array<std::string_view, 7> extensions{".json", ".xml",    ".do",  ".php",
                                                       ".html", ".action", ".aspx"};
  const auto last =
      std::find_if(segment.rbegin(), segment.rend(), [](char c) { return c == '.' || c == ':'; });
  if (last == segment.rend() || last.base() - 1 == segment.begin()) return {};
  const std::string_view ending{last.base() - 1, segment.end()};
  const bool stays = *last == ':' ? ending.size() > 3 && is_word(ending.substr(1))
                                  : std::ranges::count(extensions, ending) > 0;
  return stays ? ending : "";
}

// "shop.v1.Orders" is the name of a gRPC service, and "shop.example" is an address.
bool is_domain_or_file(std::string_view word) {
  const std::size_t dot = word.rfind('.');
  return dot != word.npos && dot > 0 && dot + 1 < word.size() && word[dot + 1] >= 'a';
}

// Such as "XKQZRB" and "summer25".
bool is_code(std::string_view word) {
  const auto count = [word](char first, char last) {
    return std::ranges::count_if(word, [=](char c) { return c >= first && c <= last; });
  };
  return count('a', 'z') == 0 ? word.size() > 2 : count('0', '9') >= 2;
}

bool is_value(std::string_view before, std::string_view segment) {
  if (!is_word(segment)) return true;
  // A gRPC service may be named in the plural too.
  if (!is_plural(before) || before.find('.') != before.npos) return false;
  return std::ranges::count(segment, '-') >= 3 || is_domain_or_file(segment) || is_code(segment);
}

}  // namespace

bool append_template(std::string& out, std::string_view path) {
  if (path.empty()) out += '/';
  take_until(path, '/');
  for (std::string_view before; !path.empty() && out.size() <= longest_template;) {
    const std::string_view segment = take_until(path, '/');
    const std::string_view ending = ending_of(segment);
    const std::string_view stem = segment.substr(0, segment.size() - ending.size());
    out += '/';
    out += is_value(before, stem) ? value_mark : stem;
    if (!ending.empty()) out += ending;
    before = segment;
  }
  return out.size() <= longest_template;
}

bool is_plural(std::string_view segment) {
  return segment.size() > 3 && segment.back() == 's' && !segment.ends_with("ss") &&
         segment != "apis" && segment != "services" && segment != "actions";
}

std::string_view likely_value_in(std::string_view path_template) {
  for (std::string_view before; !path_template.empty();) {
    const std::string_view segment = take_until(path_template, '/');
    if (is_plural(before) && !segment.starts_with('{') && !path_template.empty() &&
        !path_template.starts_with('{')) {
      return segment;
    }
    before = segment;
  }
  return {};
}

std::string with_named_values(std::string_view path_template) {
  std::string named;
  int count = 0;
  for (const char c : path_template) {
    named += c;
    if (c == '{') named += ++count == 1 ? "id" : concat({"id", std::to_string(count)});
  }
  return named;
}

}  // namespace onceguard::observe
