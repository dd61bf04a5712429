#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/protobuf.hpp"

namespace onceguard::formats {

// What is needed of a service's .proto files to read its messages by name and by value.
struct ProtoSchema {
  // The numbers are those of descriptor.proto.
  enum class Type : std::uint8_t {
    float64 = 1,
    float32,
    int64,
    uint64,
    int32,
    fixed64,
    fixed32,
    boolean,
    string,
    group,
    message,
    bytes,
    uint32,
    enumeration,
    sfixed32,
    sfixed64,
    sint32,
    sint64,
  };

  struct Field {
    std::uint32_t number = 0;
    std::string name;
    Type type = Type::bytes;
    // Of a message or an enum, in full: ".shop.Order".
    std::string type_name;
    bool is_repeated = false;
    // Whether being unset differs from having the default value.
    bool has_presence = false;
    // Fields with the same number here displace each other. Zero for none.
    std::uint32_t oneof = 0;

    bool is_message() const { return type == Type::message || type == Type::group; }
    WireType wire_type() const;
    // Whether a parser takes this for a value of the field, and not for an unknown field.
    bool takes(const ProtoField& sent) const;
  };

  struct Message {
    // Sorted by number.
    std::vector<Field> fields;
    bool is_map_entry = false;

    const Field* field(std::uint32_t number) const;
    // By its name, or by its number as text.
    const Field* field(std::string_view step) const;
  };

  struct Method {
    std::string input;
    std::string output;
    bool takes_stream = false;
  };

  template <class Value>
  using ByName = std::map<std::string, Value, std::less<>>;

  ByName<Message> messages;
  ByName<std::map<std::int32_t, std::string>> enums;
  // By path: "/shop.Orders/Create".
  ByName<Method> methods;

  // Each is null if there is none.
  const Message* message(std::string_view full_name) const;
  const Method* method(std::string_view path) const;
};

using ProtoSchemaPtr = std::shared_ptr<const ProtoSchema>;

// Reads what `protoc --include_imports --descriptor_set_out` writes. Throws std::invalid_argument
// with the cause.
ProtoSchemaPtr read_descriptor_set(std::string_view bytes);

// The wanted methods and the types of their requests, for a config's description. Its bytes
// change only if one of these does.
std::string describe_requests(const ProtoSchema& schema,
                              const std::function<bool(std::string_view path)>& is_wanted);

// Reads what describe_requests() wrote. Throws std::invalid_argument.
ProtoSchemaPtr read_described_requests(std::string_view bytes);

}  // namespace onceguard::formats
