#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

#include "base/crypto.hpp"
#include "formats/lookup.hpp"
#include "formats/proto_schema.hpp"
#include "formats/source.hpp"

// Reads protobuf messages as a service's own parser would.
namespace onceguard::formats {

// A message's type. Without one, fields go by number.
struct ProtoType {
  const ProtoSchema* schema = nullptr;
  const ProtoSchema::Message* message = nullptr;

  // Each of these is null, or has no message, if the field is not known.
  template <class Step>
  const ProtoSchema::Field* field(Step step) const {
    return message != nullptr ? message->field(step) : nullptr;
  }
  ProtoType type_of(const ProtoSchema::Field* field) const {
    return {schema, field != nullptr ? schema->message(field->type_name) : nullptr};
  }
};

// Finds a `proto:` source, and returns it as text. Without a type, a number is read as a signed
// integer. A field without presence that has its default value is missing.
Lookup find_in_proto(std::string_view message, const Source& source, ProtoType type);

// What a parser gives for a field that was not sent: 0 unless its type says otherwise. Missing if
// it is no single scalar.
Lookup default_in_proto(const Source& source, ProtoType type);

// The field that the source names. Null if the type does not have it.
const ProtoSchema::Field* field_at(const Source& source, ProtoType type);

struct ProtoDigest {
  // present, unreadable or too_many_fields.
  Lookup::State state = Lookup::State::present;
  Digest digest{};
};

using ProtoFieldCallback = std::function<void(std::string_view name, const Digest& value)>;

// With a type, two messages have the same digest exactly if their values are equal. Without one,
// they must also have their fields in the same order. It leaves out the `proto:` sources in
// `ignore`. `on_field` is called for each known field of the outermost message.
ProtoDigest hash_proto(std::string_view message, ProtoType type, std::span<const Source> ignore,
                       std::size_t most_map_entries, const ProtoFieldCallback& on_field = {});

}  // namespace onceguard::formats
