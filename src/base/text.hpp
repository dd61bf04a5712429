#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace onceguard {

constexpr char to_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c;
}

std::string to_lower(std::string_view text);

// As many bytes of text as a word has, with their ASCII letters in lower case.
template <class Word>
Word word_in_lower_case(const char* text) {
  constexpr Word each = static_cast<Word>(0x0101010101010101);
  Word bytes = 0;
  std::memcpy(&bytes, text, sizeof bytes);
  const Word ascii = bytes & 0x7f * each;
  const Word upper = (ascii + (0x80 - 'A') * each) & ~(ascii + (0x7f - 'Z') * each);
  return bytes | (upper & ~bytes & 0x80 * each) >> 2;
}

// Calls `visit(Word{}, offset)`, while it returns true, for words that cover `size` bytes. The last
// word may overlap the one before.
template <class Visit>
[[gnu::always_inline]] inline bool all_words(std::size_t size, const Visit& visit) {
  const auto all_of = [&]<class Word>(Word word) {
    for (std::size_t at = 0; at + sizeof word < size; at += sizeof word) {
      if (!visit(word, at)) return false;
    }
    return visit(word, size - sizeof word);
  };
  if (size >= sizeof(std::uint64_t)) return all_of(std::uint64_t{});
  if (size >= sizeof(std::uint32_t)) return all_of(std::uint32_t{});
  return size == 0 || all_of(std::uint8_t{});
}

// The texts have the same size.
[[gnu::noinline]] constexpr bool have_same_letters(std::string_view a, const char* b) {
  if (std::is_constant_evaluated())
    return std::equal(a.begin(), a.end(), b,
                      [](char x, char y) { return to_lower(x) == to_lower(y); });
  return all_words(a.size(), [&]<class Word>(Word, std::size_t at) {
    // Most names that match are spelt alike.
    return std::memcmp(&a[at], b + at, sizeof(Word)) == 0 ||
           word_in_lower_case<Word>(&a[at]) == word_in_lower_case<Word>(b + at);
  });
}

// Equal but for the case of ASCII letters. Inlined, most calls cost one comparison of sizes.
[[gnu::always_inline]] constexpr bool iequals(std::string_view a, std::string_view b) {
  return a.size() == b.size() &&
         (a.empty() || ((a[0] | 0x20) == (b[0] | 0x20) && have_same_letters(a, b.data())));
}

[[gnu::always_inline]] constexpr bool istarts_with(std::string_view text, std::string_view prefix) {
  return iequals(text.substr(0, prefix.size()), prefix);
}

// Without spaces and tabs at either end.
constexpr std::string_view trim(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

// Without spaces, tabs and line breaks at either end.
constexpr std::string_view trim_lines(std::string_view text) {
  const auto first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return text.substr(text.size());
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

// Without a leading UTF-8 byte order mark.
constexpr std::string_view without_bom(std::string_view text) {
  constexpr std::string_view bom = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(bom) ? bom.size() : 0);
}

// Returns what precedes the first separator, and leaves what follows it in `rest`.
constexpr std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view piece = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(piece.size() + 1, rest.size()));
  return piece;
}

// The whole text as a decimal number that fits the type.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

void append(std::string& out, std::initializer_list<std::string_view> pieces);
std::string concat(std::initializer_list<std::string_view> pieces);

}  // namespace onceguard
