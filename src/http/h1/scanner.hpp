#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "http/syntax.hpp"

namespace onceguard::h1 {

// Takes the pieces of HTTP/1's grammar off the front of some input.
class Scanner {
 public:
  explicit Scanner(std::string_view input) : at_(input.data()), end_(at_ + input.size()) {}

  std::string_view rest() const { return {at_, end_}; }
  // Whether a skip() failed only because the input ended, so that more input could change it.
  bool ran_out() const { return ran_out_; }

  [[gnu::always_inline]] bool skip(std::string_view text) {
    if (rest().size() < text.size()) {
      ran_out_ = ran_out_ || text.starts_with(rest());
      return false;
    }
    // Unlike starts_with(), this is compiled to one comparison with a constant.
    const bool is_there = std::memcmp(at_, text.data(), text.size()) == 0;
    if (is_there) at_ += text.size();
    return is_there;
  }

  // Spaces and tabs.
  bool skip_blanks() {
    const char* const start = at_;
    while (at_ != end_ && (*at_ == ' ' || *at_ == '\t')) ++at_;
    return at_ != start;
  }

  std::string_view token() {
    const char* end = at_;
    while (end != end_ && http::is_token_letter(*end)) ++end;
    return {std::exchange(at_, end), end};
  }

  // Up to the next blank or control character.
  std::string_view word() { return take_from('!'); }
  // Up to the next control character other than a tab.
  std::string_view text() { return take_from(' '); }

 private:
  [[gnu::always_inline]] std::string_view take_from(unsigned char least) {
    constexpr std::uint64_t each_byte = 0x0101010101010101;
    const char* end = at_;
    for (std::uint64_t eight = 0; end_ - end >= 8; end += 8) {
      std::memcpy(&eight, end, sizeof eight);
      // A byte that is not from `least` to '~' sets a top bit in one of the three terms.
      const std::uint64_t odd =
          ((eight - each_byte * least) | (eight + each_byte) | eight) & each_byte * 0x80;
      if (odd == 0) continue;
      // A carry only marks later bytes, so all bytes before the first mark are plain.
      if (std::endian::native == std::endian::little) end += std::countr_zero(odd) / 8;
      break;
    }
    for (; end != end_; ++end) {
      const auto byte = static_cast<unsigned char>(*end == '\t' ? ' ' : *end);
      if (byte < least || byte == 0x7f) break;
    }
    return {std::exchange(at_, end), end};
  }

  const char* at_;
  const char* end_;
  bool ran_out_ = false;
};

}  // namespace onceguard::h1
