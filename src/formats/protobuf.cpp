#include "formats/protobuf.hpp"

#include "base/varint.hpp"

namespace onceguard::formats {
namespace {

constexpr auto end_of_group = static_cast<WireType>(4);

std::optional<ProtoField> take_field(std::string_view& rest, std::size_t depth);

bool take_group(std::string_view& rest, ProtoField& group, std::size_t depth) {
  if (depth == deepest_message) return false;
  for (const std::string_view start = rest;;) {
    group.bytes = start.substr(0, start.size() - rest.size());
    const auto inner = take_field(rest, depth + 1);
    if (!inner) return false;
    if (inner->type == end_of_group) return inner->number == group.number;
  }
}

std::optional<ProtoField> take_field(std::string_view& rest, std::size_t depth) {
  const std::uint64_t tag = take_proto_number(rest, WireType::varint).value_or(0);
  if (tag >> 3 == 0 || tag >> 3 > highest_field_number) return std::nullopt;
  ProtoField field{static_cast<std::uint32_t>(tag >> 3), static_cast<WireType>(tag & 7)};
  if (field.type == end_of_group) return depth > 0 ? std::optional{field} : std::nullopt;
  if (field.type == WireType::group)
    return take_group(rest, field, depth) ? std::optional{field} : std::nullopt;
  if (field.type == WireType::sized) {
    const auto bytes = take_sized(rest);
    if (!bytes) return std::nullopt;
    field.bytes = *bytes;
    return field;
  }
  const auto value = take_proto_number(rest, field.type);
  if (!value) return std::nullopt;
  field.value = *value;
  return field;
}

}  // namespace

std::optional<ProtoField> ProtoReader::next() {
  if (rest_.empty()) return std::nullopt;
  const auto field = take_field(rest_, 0);
  failed_ = !field;
  if (failed_) rest_ = {};
  return field;
}

std::optional<std::uint64_t> take_proto_number(std::string_view& bytes, WireType type) {
  const bool is_varint = type == WireType::varint;
  if (!is_varint && type != WireType::fixed32 && type != WireType::fixed64) return std::nullopt;
  const std::size_t longest = is_varint ? longest_varint : type == WireType::fixed32 ? 4 : 8;
  std::uint64_t value = 0;
  for (std::size_t at = 0; at < longest && at < bytes.size(); ++at) {
    const std::uint64_t byte = static_cast<unsigned char>(bytes[at]);
    value |= is_varint ? (byte & 0x7f) << (7 * at) : byte << (8 * at);
    if (is_varint ? byte >= 0x80 : at + 1 < longest) continue;
    bytes.remove_prefix(at + 1);
    return value;
  }
  return std::nullopt;
}

}  // namespace onceguard::formats
