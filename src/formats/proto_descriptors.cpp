// Reads a FileDescriptorSet. The field numbers are those of google/protobuf/descriptor.proto.
#include <algorithm>
#include <stdexcept>

#include "base/text.hpp"
#include "formats/proto_schema.hpp"

namespace onceguard::formats {
namespace {

[[noreturn]] void refuse_descriptors(std::string_view cause) {
  throw std::invalid_argument(concat(
      {cause,
       "; make the file with `protoc --include_imports --descriptor_set_out=FILE *.proto`"}));
}

// One message of descriptor.proto.
class Descriptor {
 public:
  explicit Descriptor(std::string_view bytes) {
    ProtoReader reader{bytes};
    while (const auto field = reader.next()) fields_.push_back(*field);
    if (reader.failed()) refuse_descriptors("is not a descriptor set");
  }

  std::string_view name() const { return text(1); }
  std::string_view text(std::uint32_t number) const { return last(number).bytes; }
  std::uint64_t number(std::uint32_t number) const { return last(number).value; }
  bool has(std::uint32_t number) const { return last(number).number != 0; }

  std::vector<Descriptor> all(std::uint32_t number) const {
    std::vector<Descriptor> found;
    for (const ProtoField& field : fields_) {
      if (field.number == number) found.emplace_back(field.bytes);
    }
    return found;
  }

 private:
  ProtoField last(std::uint32_t number) const {
    const auto found =
        std::ranges::find(fields_.rbegin(), fields_.rend(), number, &ProtoField::number);
    return found != fields_.rend() ? *found : ProtoField{};
  }

  std::vector<ProtoField> fields_;
};

class FileReader {
 public:
  FileReader(ProtoSchema& schema, const Descriptor& file)
      : schema_(schema), is_proto3_(file.text(file_syntax) == "proto3") {
    const std::string_view package = file.text(file_package);
    const std::string scope = package.empty() ? "" : concat({".", package});
    for (const Descriptor& one : file.all(file_messages)) add_message(scope, one, 1);
    for (const Descriptor& one : file.all(file_enums)) add_enum(scope, one);
    for (const Descriptor& one : file.all(file_services)) add_service(scope, one);
  }

 private:
  enum : std::uint32_t {
    file_package = 2,
    file_messages = 4,
    file_enums = 5,
    file_services = 6,
    file_syntax = 12,
    message_fields = 2,
    message_messages = 3,
    message_enums = 4,
    message_options = 7,
    option_map_entry = 7,
    field_number = 3,
    field_label = 4,
    field_type = 5,
    field_type_name = 6,
    field_oneof = 9,
    enum_values = 2,
    value_number = 2,
    service_methods = 2,
    method_input = 2,
    method_output = 3,
    method_client_streaming = 5,
  };

  void add_message(std::string_view scope, const Descriptor& described, std::size_t depth) {
    if (depth > deepest_message) refuse_descriptors("nests its types too deeply");
    const std::string name = concat({scope, ".", described.name()});
    ProtoSchema::Message message;
    message.is_map_entry =
        Descriptor{described.text(message_options)}.number(option_map_entry) != 0;
    for (const Descriptor& field : described.all(message_fields))
      message.fields.push_back(field_of(field, message.is_map_entry));
    std::ranges::sort(message.fields, {}, &ProtoSchema::Field::number);
    schema_.messages[name] = std::move(message);
    for (const Descriptor& one : described.all(message_messages)) add_message(name, one, depth + 1);
    for (const Descriptor& one : described.all(message_enums)) add_enum(name, one);
  }

  ProtoSchema::Field field_of(const Descriptor& described, bool is_in_map) const {
    constexpr std::uint64_t repeated = 3;
    ProtoSchema::Field field{
        static_cast<std::uint32_t>(described.number(field_number)), std::string{described.name()},
        static_cast<ProtoSchema::Type>(described.number(field_type)),
        std::string{described.text(field_type_name)}, described.number(field_label) == repeated};
    // An `optional` field of proto3 is described as a oneof of its own.
    if (described.has(field_oneof))
      field.oneof = static_cast<std::uint32_t>(described.number(field_oneof) + 1);
    field.has_presence = !is_in_map && (!is_proto3_ || field.oneof != 0 || field.is_message());
    return field;
  }

  void add_enum(std::string_view scope, const Descriptor& described) {
    auto& values = schema_.enums[concat({scope, ".", described.name()})];
    for (const Descriptor& value : described.all(enum_values))
      values.emplace(static_cast<std::int32_t>(value.number(value_number)), value.name());
  }

  void add_service(std::string_view scope, const Descriptor& service) {
    const std::string full_name = concat({scope, ".", service.name()}).substr(1);
    for (const Descriptor& method : service.all(service_methods)) {
      schema_.methods[concat({"/", full_name, "/", method.name()})] = {
          std::string{method.text(method_input)}, std::string{method.text(method_output)},
          method.number(method_client_streaming) != 0};
    }
  }

  ProtoSchema& schema_;
  bool is_proto3_;
};

// A message of an unknown type could only be compared as bytes, and a retry might then run.
void check_types_are_there(const ProtoSchema& schema) {
  const auto require = [&](std::string_view name) {
    if (schema.message(name) == nullptr) refuse_descriptors(concat({"lacks the type ", name}));
  };
  for (const auto& [path, method] : schema.methods) {
    require(method.input);
    require(method.output);
  }
  for (const auto& [name, message] : schema.messages) {
    for (const ProtoSchema::Field& field : message.fields) {
      if (field.is_message()) require(field.type_name);
    }
  }
}

}  // namespace

ProtoSchemaPtr read_descriptor_set(std::string_view bytes) {
  auto schema = std::make_shared<ProtoSchema>();
  for (const Descriptor& file : Descriptor{bytes}.all(1)) FileReader{*schema, file};
  if (schema->methods.empty()) refuse_descriptors("describes no service");
  check_types_are_there(*schema);
  return schema;
}

}  // namespace onceguard::formats
