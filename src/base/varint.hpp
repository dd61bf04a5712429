#pragma once

#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

// Unsigned LEB128: seven bits a byte, lowest first, the top bit set on all bytes but the last.
namespace onceguard {

inline constexpr std::size_t longest_varint = 10;

template <class Output>
Output write_varint(Output out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

[[gnu::noinline]] inline void append_varint(std::string& out, std::uint64_t value) {
  write_varint(std::back_inserter(out), value);
}

// Takes one number of up to 63 bits off the front of `bytes`.
inline std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 63 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

// The size as a varint, then the bytes.
[[gnu::noinline]] inline void append_sized(std::string& out, std::string_view text) {
  append_varint(out, text.size());
  out += text;
}

inline std::optional<std::string_view> take_sized(std::string_view& bytes) {
  const auto size = take_varint(bytes);
  if (!size || *size > bytes.size()) return std::nullopt;
  const std::string_view text = bytes.substr(0, *size);
  bytes.remove_prefix(*size);
  return text;
}

}  // namespace onceguard
