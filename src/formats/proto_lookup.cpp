#include <array>
#include <bit>
#include <charconv>

#include "base/text.hpp"
#include "formats/proto_message.hpp"

namespace onceguard::formats {
namespace {

template <class Float>
std::string shortest_text(Float value) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string name_in_enum(const ProtoSchema& schema, const std::string& type, std::int32_t number) {
  const auto values = schema.enums.find(type);
  const bool is_named = values != schema.enums.end() && values->second.contains(number);
  return is_named ? values->second.at(number) : std::to_string(number);
}

std::int64_t unzigzag(std::uint64_t value) {
  return static_cast<std::int64_t>((value >> 1) ^ (0 - (value & 1)));
}

std::string text_of_field(const ProtoField& sent, const ProtoSchema::Field* known, ProtoType type) {
  using enum ProtoSchema::Type;
  if (sent.has_bytes()) return std::string{sent.bytes};
  const auto low = static_cast<std::uint32_t>(sent.value);
  switch (known != nullptr ? known->type : int64) {
    case float64:
      return shortest_text(std::bit_cast<double>(sent.value));
    case float32:
      return shortest_text(std::bit_cast<float>(low));
    case uint64:
    case fixed64:
      return std::to_string(sent.value);
    case uint32:
    case fixed32:
      return std::to_string(low);
    case int32:
    case sfixed32:
      return std::to_string(static_cast<std::int32_t>(low));
    case sint32:
      return std::to_string(unzigzag(low));
    case sint64:
      return std::to_string(unzigzag(sent.value));
    case boolean:
      return sent.value != 0 ? "true" : "false";
    case enumeration:
      return name_in_enum(*type.schema, known->type_name, static_cast<std::int32_t>(low));
    default:
      return std::to_string(static_cast<std::int64_t>(sent.value));
  }
}

// Adds each value that the path has in the message. False if the message is malformed.
bool collect_values(std::string_view message, std::span<const std::string> path, ProtoType type,
                    Lookup& found) {
  const ProtoSchema::Field* known = type.field(std::string_view{path.front()});
  const std::uint32_t number =
      known != nullptr ? known->number : parse_integer<std::uint32_t>(path.front()).value_or(0);
  ProtoReader reader{message};
  bool was_sent = false;
  while (const auto sent = reader.next()) {
    if (sent->number != number) {
      const ProtoSchema::Field* other = was_sent ? type.field(sent->number) : nullptr;
      // A later member of the same oneof displaces it.
      if (known != nullptr && other != nullptr && known->oneof != 0 && other->oneof == known->oneof)
        found.state = Lookup::State::ambiguous;
      continue;
    }
    if (known != nullptr && !known->takes(*sent)) continue;
    was_sent = true;
    if (path.size() > 1) {
      if (sent->has_bytes() &&
          !collect_values(sent->bytes, path.subspan(1), type.type_of(known), found)) {
        return false;
      }
    } else if (known != nullptr && (known->is_message() || known->is_repeated)) {
      found.add_unusable();
    } else if (known == nullptr || known->has_presence || sent->value != 0 ||
               !sent->bytes.empty() || found.state != Lookup::State::missing) {
      found.add(text_of_field(*sent, known, type));
    }
  }
  return !reader.failed();
}

}  // namespace

const ProtoSchema::Field* field_at(const Source& source, ProtoType type) {
  const ProtoSchema::Field* known = nullptr;
  for (const std::string_view step : source.pointer) {
    known = type.field(step);
    type = type.type_of(known);
  }
  return known;
}

Lookup default_in_proto(const Source& source, ProtoType type) {
  const ProtoSchema::Field* known = field_at(source, type);
  if (known == nullptr ? type.message != nullptr : known->is_message() || known->is_repeated)
    return {};
  const ProtoField unset{.type = known != nullptr ? known->wire_type() : WireType::varint};
  return {Lookup::State::present, text_of_field(unset, known, type)};
}

Lookup find_in_proto(std::string_view message, const Source& source, ProtoType type) {
  Lookup found;
  return collect_values(message, source.pointer, type, found) ? found
                                                              : Lookup{Lookup::State::unreadable};
}

}  // namespace onceguard::formats
