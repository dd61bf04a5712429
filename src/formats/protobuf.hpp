#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

// The wire format of Protocol Buffers, without a schema.
namespace onceguard::formats {

// Messages and groups may be nested this deep, as in protobuf's own parsers.
inline constexpr std::size_t deepest_message = 100;

inline constexpr std::uint32_t highest_field_number = (1U << 29) - 1;

enum class WireType : std::uint8_t { varint = 0, fixed64 = 1, sized = 2, group = 3, fixed32 = 5 };

struct ProtoField {
  std::uint32_t number = 0;
  WireType type = WireType::varint;
  // Of a varint or a fixed number.
  std::uint64_t value = 0;
  // What is inside a sized field or a group.
  std::string_view bytes;

  bool has_bytes() const { return type == WireType::sized || type == WireType::group; }
};

// The fields of one message, in the order sent.
class ProtoReader {
 public:
  explicit ProtoReader(std::string_view message) : rest_(message) {}

  // Empty at the end of the message, or at its first malformed field.
  std::optional<ProtoField> next();
  bool failed() const { return failed_; }

 private:
  std::string_view rest_;
  bool failed_ = false;
};

// Takes a varint or a fixed number off the front, as a packed field holds them.
std::optional<std::uint64_t> take_proto_number(std::string_view& bytes, WireType type);

}  // namespace onceguard::formats
