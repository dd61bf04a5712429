// The digest of a protobuf message. Fingerprints are made of it, so its bytes must never change.
// That is also why it is not a protobuf library's "deterministic" encoding, which may.
#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <vector>

#include "base/text.hpp"
#include "base/varint.hpp"
#include "formats/proto_message.hpp"

namespace onceguard::formats {
namespace {

using FieldType = ProtoSchema::Type;
// What is left of the paths to ignore, at one message.
using IgnoredPaths = std::vector<std::span<const std::string>>;

void add_number(Hasher& hasher, std::uint64_t value) {
  std::array<char, longest_varint> bytes;
  hasher.add({bytes.data(), write_varint(bytes.data(), value)});
}

void add_bytes(Hasher& hasher, std::string_view bytes) {
  add_number(hasher, bytes.size());
  hasher.add(bytes);
}

// Parsers keep the low 32 bits of a narrow integer, however many were sent.
std::uint64_t as_parsed(std::uint64_t value, FieldType type) {
  if (type == FieldType::boolean) return value != 0 ? 1 : 0;
  const bool is_narrow = type == FieldType::int32 || type == FieldType::uint32 ||
                         type == FieldType::sint32 || type == FieldType::enumeration;
  return is_narrow ? static_cast<std::uint32_t>(value) : value;
}

// The paths that go on inside this field. Empty if the whole field is ignored.
std::optional<IgnoredPaths> paths_inside(const IgnoredPaths& paths, std::uint32_t number,
                                         const ProtoSchema::Field* known) {
  IgnoredPaths inside;
  for (const auto path : paths) {
    if (parse_integer<std::uint32_t>(path.front()) != number &&
        (known == nullptr || path.front() != known->name)) {
      continue;
    }
    if (path.size() == 1) return std::nullopt;
    inside.push_back(path.subspan(1));
  }
  return inside;
}

class ProtoHasher {
 public:
  ProtoHasher(std::size_t most_map_entries, const ProtoFieldCallback& on_field)
      : entries_left_(most_map_entries), on_field_(on_field) {}

  Lookup::State state() const { return state_; }

  Digest hash(std::string_view message, ProtoType type, const IgnoredPaths& ignored,
              std::size_t depth, Digest* first_field = nullptr) {
    if (depth > deepest_message) state_ = Lookup::State::unreadable;
    std::map<const ProtoSchema::Field*, Value> values;
    Hasher unknown;
    ProtoReader reader{message};
    while (state_ == Lookup::State::present) {
      const auto sent = reader.next();
      if (!sent) break;
      const ProtoSchema::Field* known = type.field(sent->number);
      auto inside = paths_inside(ignored, sent->number, known);
      if (!inside) continue;
      if (known == nullptr || !known->takes(*sent)) {
        add_unknown(unknown, *sent, *inside, depth);
        continue;
      }
      if (known->oneof != 0) {
        std::erase_if(values, [known](const auto& other) {
          return other.first != known && other.first->oneof == known->oneof;
        });
      }
      Value& value = values[known];
      value.ignored = std::move(*inside);
      known->is_repeated ? add_elements(value, *sent, *known, type, depth)
                         : set(value, *sent, *known);
    }
    if (reader.failed()) state_ = Lookup::State::unreadable;

    Hasher hasher;
    for (auto& [known, value] : values) {
      const std::optional<Digest> digest = finish(value, *known, type, depth);
      if (!digest) continue;
      add_number(hasher, known->number);
      hasher.add(bytes_of(*digest));
      if (first_field != nullptr && known->number == 1) *first_field = *digest;
      if (depth == 1 && on_field_) on_field_(known->name, *digest);
    }
    add_number(hasher, 0);
    return hasher.add(bytes_of(unknown.finish())).finish();
  }

 private:
  // What has been sent for one known field.
  struct Value {
    IgnoredPaths ignored;
    // Of a field that is not repeated.
    ProtoField last;
    // Holds the bytes of a message that came in several pieces.
    std::string merged;
    // Of a list, and of a map by its keys.
    std::optional<Hasher> elements;
    std::map<Digest, Digest> entries;
  };

  void add_unknown(Hasher& hasher, const ProtoField& sent, const IgnoredPaths& ignored,
                   std::size_t depth) {
    add_number(hasher, std::uint64_t{sent.number} << 3 | static_cast<std::uint64_t>(sent.type));
    if (!sent.has_bytes()) return add_number(hasher, sent.value);
    if (ignored.empty()) return add_bytes(hasher, sent.bytes);
    add_bytes(hasher, bytes_of(hash(sent.bytes, {}, ignored, depth + 1)));
  }

  // A later scalar replaces an earlier one, and a later message is merged into it.
  static void set(Value& value, const ProtoField& sent, const ProtoSchema::Field& known) {
    if (!known.is_message() || value.last.bytes.empty()) {
      value.last = sent;
      return;
    }
    if (value.merged.empty()) value.merged = value.last.bytes;
    value.last.bytes = value.merged += sent.bytes;
  }

  void add_elements(Value& value, const ProtoField& sent, const ProtoSchema::Field& known,
                    ProtoType type, std::size_t depth) {
    const auto elements = [&value]() -> Hasher& {
      return value.elements ? *value.elements : value.elements.emplace();
    };
    if (known.is_message()) {
      const ProtoType inner = type.type_of(&known);
      Digest key{};
      const Digest digest = hash(sent.bytes, inner, value.ignored, depth + 1, &key);
      if (inner.message == nullptr || !inner.message->is_map_entry)
        return add_bytes(elements(), bytes_of(digest));
      if (entries_left_-- == 0) state_ = Lookup::State::too_many_fields;
      value.entries[key] = digest;
    } else if (known.wire_type() == WireType::sized) {
      add_bytes(elements(), sent.bytes);
    } else if (!sent.has_bytes()) {
      add_number(elements(), as_parsed(sent.value, known.type));
    } else {
      std::string_view packed = sent.bytes;
      while (const auto number = take_proto_number(packed, known.wire_type()))
        add_number(elements(), as_parsed(*number, known.type));
      if (!packed.empty()) state_ = Lookup::State::unreadable;
    }
  }

  // Empty if the field is as good as unset.
  std::optional<Digest> finish(Value& value, const ProtoSchema::Field& known, ProtoType type,
                               std::size_t depth) {
    if (value.elements) return value.elements->finish();
    Hasher hasher;
    if (known.is_repeated) {
      std::vector<std::string_view> entries;
      entries.reserve(value.entries.size());
      for (const auto& entry : value.entries) entries.push_back(bytes_of(entry.second));
      // The map's order depends on whether char is signed. This order does not.
      std::ranges::sort(entries);
      for (const std::string_view entry : entries) hasher.add(entry);
      return entries.empty() ? std::nullopt : std::optional{hasher.finish()};
    }
    const std::uint64_t number = as_parsed(value.last.value, known.type);
    if (!known.has_presence && number == 0 && value.last.bytes.empty()) return std::nullopt;
    if (known.is_message())
      return hash(value.last.bytes, type.type_of(&known), value.ignored, depth + 1);
    value.last.has_bytes() ? add_bytes(hasher, value.last.bytes) : add_number(hasher, number);
    return hasher.finish();
  }

  Lookup::State state_ = Lookup::State::present;
  std::size_t entries_left_;
  const ProtoFieldCallback& on_field_;
};

}  // namespace

ProtoDigest hash_proto(std::string_view message, ProtoType type, std::span<const Source> ignore,
                       std::size_t most_map_entries, const ProtoFieldCallback& on_field) {
  IgnoredPaths ignored;
  for (const Source& source : ignore) {
    if (source.kind == Source::Kind::proto) ignored.emplace_back(source.pointer);
  }
  ProtoHasher hasher{most_map_entries, on_field};
  const Digest digest = hasher.hash(message, type, ignored, 1);
  return {hasher.state(), digest};
}

}  // namespace onceguard::formats
