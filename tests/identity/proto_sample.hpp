#pragma once

#include <memory>

#include "formats/proto_schema.hpp"

namespace onceguard::test {

// The method /shop.Orders/Create, whose request has each kind of field that is read in its own way.
inline formats::ProtoSchemaPtr sample_schema() {
  using Type = formats::ProtoSchema::Type;
  auto schema = std::make_shared<formats::ProtoSchema>();
  schema->messages[".Order"].fields = {
      {1, "replaces", Type::message, ".Order", false, true},
      {2, "id", Type::string},
      {3, "items", Type::message, ".Order.ItemsEntry", true},
      {4, "discounts", Type::sint32, "", true},
      {5, "locker", Type::uint32, "", false, true, 1},
      {6, "payment", Type::enumeration, ".Payment", false, true, 1},
      {7, "weight", Type::float64},
  };
  schema->messages[".Order.ItemsEntry"] = {{{1, "key", Type::string}, {2, "value", Type::int32}},
                                           true};
  schema->enums[".Payment"] = {{-1, "NONE"}, {1, "CARD"}};
  schema->methods["/shop.Orders/Create"] = {".Order", ".Order"};
  return schema;
}

}  // namespace onceguard::test
