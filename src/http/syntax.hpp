#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace onceguard::http {

inline bool is_token_letter(char letter) {
  static constexpr auto letters = [] {
    std::array<bool, 256> table{};
    for (unsigned char c = '!'; c <= '~'; ++c) table[c] = true;
    for (const unsigned char c : std::string_view{"\"(),/:;<=>?@[\\]{}"}) table[c] = false;
    return table;
  }();
  return letters[static_cast<unsigned char>(letter)];
}

bool is_http_token(std::string_view text);

// "Created" for 201; empty if there is no usual phrase.
std::string_view reason_for(int status);

// The byte of the "%XX" that the text starts with, if it does.
std::optional<char> leading_escape(std::string_view text);

// An RFC 8941 string without its quotes and parameters, or else a bare value as it is. Empty if the
// value starts like a string and is none.
std::optional<std::string> parse_idempotency_key(std::string_view value);

// The "; name=value" list that follows a media type or a disposition.
class Parameters {
 public:
  explicit Parameters(std::string_view header_value);

  // What precedes the list.
  std::string_view head() const { return head_; }
  // Without quotes, but with its backslashes, which browsers do not mean as escapes.
  std::optional<std::string_view> find(std::string_view name);
  // Whether a find() met broken quoting, or its name twice.
  bool broken() const { return broken_; }

 private:
  std::string_view head_;
  std::string_view list_;
  bool broken_ = false;
};

// Takes the first member off a comma-separated list whose members may hold quoted strings.
std::string_view take_list_member(std::string_view& list);

// One item of Accept-Language or Accept-Encoding.
struct Preference {
  std::string_view value;
  // 0 to 1000. A q-value that cannot be read counts as 0.
  int weight = 1000;
};

Preference take_preference(std::string_view& list);

}  // namespace onceguard::http
