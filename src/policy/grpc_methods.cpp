#include "policy/grpc_methods.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace onceguard::policy {
namespace {

using GrpcMethod = formats::ProtoSchema::Method;

formats::ProtoType type_in(const Route& route, std::string_view target,
                           std::string GrpcMethod::*side) {
  const GrpcMethod* method = method_called(route, target);
  if (method == nullptr) return {};
  return {route.grpc_schema.get(), route.grpc_schema->message(method->*side)};
}

}  // namespace

const GrpcMethod* method_called(const Route& route, std::string_view target) {
  return route.grpc_schema ? route.grpc_schema->method(target) : nullptr;
}

formats::ProtoType request_type(const Route& route, std::string_view target) {
  return type_in(route, target, &GrpcMethod::input);
}

formats::ProtoType reply_type(const Route& route, std::string_view target) {
  return type_in(route, target, &GrpcMethod::output);
}

bool matches_a_method(const Route& route) {
  return std::ranges::any_of(route.grpc_schema->methods,
                             [&](const auto& method) { return route.path.matches(method.first); });
}

void check_proto_source(const Blame& blame, std::string_view setting, const Route& route,
                        const formats::Source& source) {
  if (!route.grpc_schema) {
    if (source.name.find_first_not_of("0123456789.") == std::string::npos) return;
    blame.fail(setting, concat({to_string(source), " needs `grpc: {descriptors: FILE}` with this ",
                                "route's method, or else the field's number"}));
  }
  const bool is_of_reply = setting == "success" || setting == "failure";
  const bool needs_a_value = !is_of_reply && setting != "ignore" && setting != "when";
  for (const auto& [path, method] : route.grpc_schema->methods) {
    if (!route.path.matches(path)) continue;
    const auto* field =
        field_at(source, is_of_reply ? reply_type(route, path) : request_type(route, path));
    if (field == nullptr) continue;
    if (!needs_a_value || (!field->is_message() && !field->is_repeated)) return;
    blame.fail(setting,
               concat({to_string(source), " is a message or a list; name a single value"}));
  }
  blame.fail(setting, concat({to_string(source), " is no field of the ",
                              is_of_reply ? "reply" : "request", " in `grpc.descriptors`"}));
}

}  // namespace onceguard::policy
