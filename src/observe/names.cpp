#include "observe/names.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <initializer_list>

#include "base/text.hpp"

namespace onceguard::observe {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_capital(char c) {
  return c >= 'A' && c <= 'Z';
}

bool is_small_letter(char c) {
  return c >= 'a' && c <= 'z';
}

// A name in lower case and without '-' and '_'. Of a long name, it keeps the start.
class PlainName {
 public:
  explicit PlainName(std::string_view name) {
    for (const char c : name.substr(0, letters_.size())) {
      if (c != '-' && c != '_') letters_[size_++] = to_lower(c);
    }
  }

  std::string_view text() const { return {letters_.data(), size_}; }
  bool is_one_of(std::initializer_list<std::string_view> names) const {
    return std::ranges::find(names, text()) != names.end();
  }

 private:
  std::array<char, 40> letters_{};
  std::size_t size_ = 0;
};

std::string_view leading_digits(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_digit)};
}

// `fraction` is empty, or starts with the decimal point.
Instant with_fraction(std::int64_t seconds, std::string_view fraction) {
  const std::string_view digits =
      fraction.starts_with('.') ? leading_digits(fraction.substr(1, 3)) : "";
  std::int64_t milliseconds = seconds;
  for (std::size_t at = 0; at < 3; ++at)
    milliseconds = milliseconds * 10 + (at < digits.size() ? digits[at] - '0' : 0);
  return {milliseconds, digits.empty()};
}

// `gap` is the number of characters between two parts of the date or the time.
std::optional<Instant> calendar_instant(std::string_view text, std::size_t gap) {
  std::array<unsigned, 6> parts{};
  for (unsigned& part : parts) {
    const std::size_t size = &part == parts.data() ? 4 : 2;
    const auto number = parse_integer<unsigned>(text.substr(0, size));
    if (!number || text.size() < size) return std::nullopt;
    part = *number;
    text.remove_prefix(std::min(text.size(), size + (&part == &parts.back() ? 0 : gap)));
  }
  const auto [year, month, day, hour, minute, second] = parts;
  const auto date =
      std::chrono::year{static_cast<int>(year)} / std::chrono::month{month} / std::chrono::day{day};
  if (!date.ok()) return std::nullopt;
  const std::int64_t days = std::chrono::sys_days{date}.time_since_epoch().count();
  return with_fraction(((days * 24 + hour) * 60 + minute) * 60 + second, text);
}

// A small number may be a counter, as in a ledger, which tells two transfers apart.
bool looks_like_a_nonce(std::string_view value) {
  return value.size() >= (leading_digits(value).size() == value.size() ? 9 : 6) &&
         value.size() <= 512 && value.find(' ') == value.npos;
}

FieldRole role_at_top(std::string_view name, std::string_view value) {
  const PlainName plain{name};
  if (plain.is_one_of({"idempotencykey", "idempotencytoken", "idempotentkey", "clienttoken"}))
    return FieldRole::key;
  if (plain.is_one_of({"nonce", "noncestr", "rand", "random", "rnd", "cachebuster", "traceid",
                       "spanid", "traceparent", "csrf", "csrftoken", "csrfmiddlewaretoken",
                       "authenticitytoken", "xsrftoken"})) {
    return looks_like_a_nonce(value) ? FieldRole::nonce : FieldRole::some_id;
  }
  if (plain.is_one_of({"sign", "signature"}))
    return looks_like_a_nonce(value) ? FieldRole::signature : FieldRole::some_id;
  if (plain.is_one_of({"requestid", "reqid", "requestno", "clientrequestid", "correlationid",
                       "messageid", "msgid", "eventid", "operationid", "clientmutationid", "uuid",
                       "guid"})) {
    return FieldRole::some_id;
  }
  if (!instant_in(value) || names_an_id(name)) return FieldRole::content;
  return plain.is_one_of({"",
                          "t",
                          "ts",
                          "time",
                          "timestamp",
                          "now",
                          "sentat",
                          "senttime",
                          "requesttime",
                          "requestedat",
                          "requesttimestamp",
                          "reqtime",
                          "clienttime",
                          "clientts",
                          "clienttimestamp",
                          "currenttime",
                          "submittedat",
                          "submittime",
                          "clickedat",
                          "clicktime"})
             ? FieldRole::sending_time
             : FieldRole::some_time;
}

struct Spelling {
  std::size_t digits = 0;
  // Runs of digits, but for the second of a version like "v1beta1".
  std::size_t numbers = 0;
  std::size_t capitals = 0;
  std::size_t small_letters = 0;
  std::size_t vowels = 0;
  // Capitals that follow a small letter.
  std::size_t humps = 0;
  std::size_t hyphens = 0;
};

// Empty if the text has a character that no name has.
std::optional<Spelling> spelling_of(std::string_view text) {
  constexpr std::uint32_t vowel_bits = 0b1'0001'0000'0100'0001'0001'0001;
  Spelling spelling;
  char before = 0;
  for (const char& c : text) {
    if (is_small_letter(c) || is_capital(c)) {
      ++(is_capital(c) ? spelling.capitals : spelling.small_letters);
      spelling.vowels += (vowel_bits >> (to_lower(c) - 'a')) & 1;
      spelling.humps += is_capital(c) && is_small_letter(before) ? 1 : 0;
    } else if (is_digit(c)) {
      const std::string_view start{text.data(), &c};
      ++spelling.digits;
      if (!is_digit(before) && !start.ends_with("beta") && !start.ends_with("alpha"))
        ++spelling.numbers;
    } else if (c == '-') {
      ++spelling.hyphens;
    } else if (c != '_' && c != '.') {
      return std::nullopt;
    }
    before = c;
  }
  return spelling;
}

}  // namespace

std::optional<Instant> instant_in(std::string_view text) {
  constexpr std::size_t digits_of_seconds = 10;
  if (text.size() < digits_of_seconds || (text[0] != '1' && text[0] != '2')) return std::nullopt;
  if (text[4] == '-') return calendar_instant(text, 1);
  const std::size_t digits = leading_digits(text).size();
  if (digits < text.size() && text[digits] != '.') return std::nullopt;
  const auto first = [text](std::size_t count) {
    return parse_integer<std::int64_t>(text.substr(0, count)).value_or(0);
  };
  if (digits == digits_of_seconds) return with_fraction(first(digits), text.substr(digits));
  if (digits == 14) return calendar_instant(text, 0);
  if (digits == 13 || digits == 16 || digits == 19) return Instant{first(13)};
  return std::nullopt;
}

FieldRole role_of_field(std::string_view parent, std::string_view name, std::string_view value) {
  const FieldRole role = role_at_top(name, value);
  if (role == FieldRole::content ||
      PlainName{parent}.is_one_of({"", "meta", "metadata", "head", "header", "context", "client",
                                   "common", "params", "arguments", "variables"})) {
    return role;
  }
  // The timestamp of a reading is not that of the request which carries it.
  if (role == FieldRole::sending_time) return FieldRole::some_time;
  return is_of_sending(role) ? FieldRole::some_id : role;
}

bool names_an_id(std::string_view name) {
  std::size_t start = name.size();
  while (start > 0 && is_small_letter(name[start - 1])) --start;
  const bool is_in_capitals = start == name.size();
  while (start > 0 && is_capital(name[start - 1])) {
    --start;
    if (!is_in_capitals) break;
  }
  return PlainName{name.substr(start)}.is_one_of({"id", "uuid", "no", "number", "sn", "ref"});
}

bool is_key_header(std::string_view name) {
  return PlainName{name}.is_one_of({"idempotencykey", "xidempotencykey", "idempotencytoken",
                                    "xidempotencytoken", "xidempotentkey", "paypalrequestid",
                                    "repeatabilityrequestid"});
}

bool is_event_header(std::string_view name) {
  return PlainName{name}.is_one_of(
      {"webhookid", "svixid", "xgithubdelivery", "xshopifyeventid", "xgitlabeventuuid"});
}

bool sounds_like_a_read(std::string_view path) {
  std::string_view last = path.substr(path.find_last_of("/:") + 1);
  last.remove_prefix(std::min(last.size(), last.find_first_not_of('_')));
  const auto end_of_verb =
      last.empty() ? last.end() : std::find_if_not(last.begin() + 1, last.end(), is_small_letter);
  return PlainName{{last.begin(), end_of_verb}}.is_one_of({"search", "query", "list", "get", "find",
                                                           "lookup", "preview", "validate", "ping",
                                                           "heartbeat", "poll", "watch"});
}

bool is_word(std::string_view text) {
  constexpr std::size_t longest = 80;
  if (text.empty() || text.size() > longest || text[0] == '-') return false;
  const auto spelling = spelling_of(text);
  if (!spelling) return false;
  const auto [digits, numbers, capitals, small_letters, vowels, humps, hyphens] = *spelling;
  if (hyphens > 4 || digits > 3 || numbers > 1) return false;
  // "v2", "oauth2" and "getUserById" are words. "A-17", "42" and "xKqTzRbW" are not.
  if (small_letters == 0 && digits > 0) return text.size() == 2 && text[0] == 'V';
  const std::size_t letters = capitals + small_letters;
  // A long name has something between its words.
  if (letters >= 20 && humps == 0 && letters + digits == text.size()) return false;
  return (humps < 3 || capitals * 2 <= small_letters) && (letters < 16 || vowels * 4 >= letters);
}

}  // namespace onceguard::observe
