#include "http/syntax.hpp"

#include <algorithm>
#include <boost/beast/http/status.hpp>
#include <charconv>

#include "base/text.hpp"

namespace onceguard::http {
namespace {

// `text` starts with the opening quote.
std::size_t closing_quote(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '"') return at;
    if (text[at] == '\\') ++at;
  }
  return std::string_view::npos;
}

int parse_weight(std::string_view text) {
  const std::string_view whole = take_until(text, '.');
  std::string thousandths{text.substr(0, 3)};
  thousandths.resize(3, '0');
  const auto fraction = parse_integer<unsigned>(thousandths);
  if (!fraction) return 0;
  if (whole == "1") return 1000;
  return whole == "0" || whole.empty() ? static_cast<int>(*fraction) : 0;
}

}  // namespace

bool is_http_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return is_token_letter(c); });
}

std::optional<char> leading_escape(std::string_view text) {
  if (text.size() < 3 || text[0] != '%') return std::nullopt;
  unsigned char byte = 0;
  const char* end = text.data() + 3;
  if (std::from_chars(text.data() + 1, end, byte, 16).ptr != end) return std::nullopt;
  return static_cast<char>(byte);
}

std::optional<std::string> parse_idempotency_key(std::string_view value) {
  if (!value.starts_with('"')) return std::string{value};
  const std::size_t end = closing_quote(value);
  if (end == std::string_view::npos || (end + 1 < value.size() && value[end + 1] != ';'))
    return std::nullopt;
  std::string key;
  for (std::size_t at = 1; at < end; ++at) {
    if (value[at] == '\\') {
      ++at;
      if (value[at] != '"' && value[at] != '\\') return std::nullopt;
    }
    const auto byte = static_cast<unsigned char>(value[at]);
    if (byte < ' ' || byte > '~') return std::nullopt;
    key.push_back(value[at]);
  }
  return key;
}

Parameters::Parameters(std::string_view header_value) : list_(header_value) {
  head_ = trim(take_until(list_, ';'));
}

std::optional<std::string_view> Parameters::find(std::string_view name) {
  std::optional<std::string_view> found;
  for (std::string_view rest = list_; !rest.empty();) {
    const std::size_t stop = rest.find_first_of("=;");
    if (stop == std::string_view::npos) break;
    const std::string_view this_name = trim(rest.substr(0, stop));
    const bool has_value = rest[stop] == '=';
    rest = trim(rest.substr(stop + 1));
    if (!has_value) continue;

    std::string_view value;
    if (rest.starts_with('"')) {
      const std::size_t end = closing_quote(rest);
      value = rest.substr(1, end - 1);
      rest.remove_prefix(end == std::string_view::npos ? rest.size() : end + 1);
      broken_ |= end == std::string_view::npos || !trim(take_until(rest, ';')).empty();
    } else {
      value = trim(take_until(rest, ';'));
    }
    if (!iequals(this_name, name)) continue;
    broken_ |= found.has_value();
    found = value;
  }
  return found;
}

std::string_view take_list_member(std::string_view& list) {
  std::size_t end = 0;
  for (; end < list.size() && list[end] != ','; ++end) {
    if (list[end] == '"') end += std::min(closing_quote(list.substr(end)), list.size() - end - 1);
  }
  const std::string_view member = list.substr(0, end);
  list.remove_prefix(std::min(end + 1, list.size()));
  return member;
}

Preference take_preference(std::string_view& list) {
  Parameters item{take_until(list, ',')};
  const auto weight = item.find("q");
  return {item.head(), weight ? parse_weight(*weight) : 1000};
}

std::string_view reason_for(int status) {
  namespace beast = boost::beast::http;
  // RFC 9110 renamed these two.
  if (status == 413) return "Content Too Large";
  if (status == 422) return "Unprocessable Content";
  const beast::status known = beast::int_to_status(status);
  if (known == beast::status::unknown) return {};
  return beast::obsolete_reason(known);
}

}  // namespace onceguard::http
