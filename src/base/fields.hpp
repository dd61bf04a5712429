#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/crypto.hpp"
#include "base/time.hpp"
#include "base/varint.hpp"

namespace onceguard {

// Takes what append_varint() and append_sized() wrote off the front of some bytes. Each function
// throws std::invalid_argument if it is not there.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  bool is_at_end() const { return rest_.empty(); }

  std::uint64_t number() { return checked(take_varint(rest_)); }
  bool flag() { return number() != 0; }
  Duration time() { return Duration{std::min<std::uint64_t>(number(), latest_time)}; }
  std::string_view text() { return checked(take_sized(rest_)); }
  Digest digest() {
    Digest digest{};
    text().copy(digest.data(), digest.size());
    return digest;
  }
  // An array of characters, which has no size before it.
  template <class Array>
  Array fixed() {
    Array field{};
    require(rest_.size() >= field.size());
    rest_.remove_prefix(rest_.copy(field.data(), field.size()));
    return field;
  }
  std::string_view rest() const { return rest_; }

  static void require(bool is_sound) {
    if (!is_sound) throw std::invalid_argument("a field is damaged or cut short");
  }

  // A count, and then what `read_one` takes for each.
  template <class ReadOne>
  auto list(ReadOne read_one) {
    std::vector<decltype(read_one())> all;
    for (std::uint64_t left = number(); left > 0; --left) all.push_back(read_one());
    return all;
  }

 private:
  // Times are limited to this, so that adding them cannot overflow.
  static constexpr std::uint64_t latest_time = std::uint64_t{1} << 56;

  template <class Field>
  static Field checked(const std::optional<Field>& field) {
    require(field.has_value());
    return field.value_or(Field{});
  }

  std::string_view rest_;
};

inline void append_flag(std::string& out, bool flag) {
  append_varint(out, flag ? 1 : 0);
}

template <class List, class AppendOne>
void append_list(std::string& out, const List& list, AppendOne append_one) {
  append_varint(out, list.size());
  for (const auto& one : list) append_one(one);
}

}  // namespace onceguard
