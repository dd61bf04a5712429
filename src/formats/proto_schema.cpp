#include "formats/proto_schema.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/fields.hpp"
#include "base/text.hpp"

namespace onceguard::formats {
namespace {

using Schema = ProtoSchema;

// Adds the name, and those of all types that its fields need.
void collect_types(const Schema& schema, std::string_view root, std::set<std::string_view>& names) {
  for (std::vector<std::string_view> left{root}; !left.empty();) {
    const std::string_view name = left.back();
    left.pop_back();
    const Schema::Message* message = schema.message(name);
    if (!names.insert(name).second || message == nullptr) continue;
    for (const Schema::Field& field : message->fields) left.push_back(field.type_name);
  }
}

template <class Value, class IsWanted, class AppendOne>
void append_by_name(std::string& out, const Schema::ByName<Value>& all, const IsWanted& is_wanted,
                    const AppendOne& append_one) {
  for (const auto& [name, value] : all) {
    if (!is_wanted(name)) continue;
    append_sized(out, name);
    append_one(value);
  }
  append_sized(out, {});
}

template <class Value, class ReadOne>
void read_by_name(FieldReader& in, Schema::ByName<Value>& all, const ReadOne& read_one) {
  for (std::string_view name; !(name = in.text()).empty();) all.emplace(name, read_one());
}

void append_field(std::string& out, const Schema::Field& field) {
  append_varint(out, field.number);
  append_sized(out, field.name);
  append_varint(out, static_cast<std::uint64_t>(field.type));
  append_sized(out, field.type_name);
  append_flag(out, field.is_repeated);
  append_flag(out, field.has_presence);
  append_varint(out, field.oneof);
}

Schema::Field read_field(FieldReader& in) {
  return {static_cast<std::uint32_t>(in.number()),
          std::string{in.text()},
          static_cast<Schema::Type>(in.number()),
          std::string{in.text()},
          in.flag(),
          in.flag(),
          static_cast<std::uint32_t>(in.number())};
}

}  // namespace

WireType Schema::Field::wire_type() const {
  switch (type) {
    case Type::float64:
    case Type::fixed64:
    case Type::sfixed64:
      return WireType::fixed64;
    case Type::float32:
    case Type::fixed32:
    case Type::sfixed32:
      return WireType::fixed32;
    case Type::string:
    case Type::bytes:
    case Type::message:
    case Type::group:
      return WireType::sized;
    default:
      return WireType::varint;
  }
}

bool Schema::Field::takes(const ProtoField& sent) const {
  if (is_message()) return sent.has_bytes();
  return sent.type == wire_type() || (is_repeated && sent.type == WireType::sized);
}

const Schema::Field* Schema::Message::field(std::uint32_t number) const {
  const auto found = std::ranges::lower_bound(fields, number, {}, &Field::number);
  return found != fields.end() && found->number == number ? &*found : nullptr;
}

const Schema::Field* Schema::Message::field(std::string_view step) const {
  if (const auto number = parse_integer<std::uint32_t>(step)) return field(*number);
  const auto found = std::ranges::find(fields, step, &Field::name);
  return found != fields.end() ? &*found : nullptr;
}

const Schema::Message* Schema::message(std::string_view full_name) const {
  const auto found = messages.find(full_name);
  return found != messages.end() ? &found->second : nullptr;
}

const Schema::Method* Schema::method(std::string_view path) const {
  const auto found = methods.find(path);
  return found != methods.end() ? &found->second : nullptr;
}

std::string describe_requests(const Schema& schema,
                              const std::function<bool(std::string_view path)>& is_wanted) {
  std::string out;
  std::set<std::string_view> types;
  append_by_name(out, schema.methods, is_wanted, [&](const Schema::Method& method) {
    append_sized(out, method.input);
    append_flag(out, method.takes_stream);
    collect_types(schema, method.input, types);
  });
  const auto is_needed = [&](std::string_view name) { return types.contains(name); };
  append_by_name(out, schema.messages, is_needed, [&](const Schema::Message& message) {
    append_list(out, message.fields, [&](const Schema::Field& one) { append_field(out, one); });
    append_flag(out, message.is_map_entry);
  });
  append_by_name(out, schema.enums, is_needed, [&](const auto& values) {
    append_list(out, values, [&](const auto& value) {
      append_varint(out, static_cast<std::uint32_t>(value.first));
      append_sized(out, value.second);
    });
  });
  return out;
}

ProtoSchemaPtr read_described_requests(std::string_view bytes) {
  auto schema = std::make_shared<Schema>();
  FieldReader in{bytes};
  read_by_name(in, schema->methods, [&] {
    return Schema::Method{.input = std::string{in.text()}, .takes_stream = in.flag()};
  });
  read_by_name(in, schema->messages, [&] {
    return Schema::Message{in.list([&] { return read_field(in); }), in.flag()};
  });
  read_by_name(in, schema->enums, [&] {
    using Value = std::pair<std::int32_t, std::string>;
    const auto values = in.list([&] {
      return Value{static_cast<std::int32_t>(in.number()), in.text()};
    });
    return std::map<std::int32_t, std::string>{values.begin(), values.end()};
  });
  return schema;
}

}  // namespace onceguard::formats
