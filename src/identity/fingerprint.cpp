#include "identity/fingerprint.hpp"

#include <algorithm>

#include "base/reused_buffer.hpp"
#include "formats/form.hpp"
#include "formats/json.hpp"
#include "identity/component_hasher.hpp"
#include "policy/grpc_methods.hpp"

namespace onceguard::identity {
namespace {

using State = formats::Lookup::State;

thread_local std::string thread_json;

bool ignores(const policy::Route& route, formats::Source::Kind kind, std::string_view name) {
  return std::any_of(route.ignore.begin(), route.ignore.end(), [&](const formats::Source& source) {
    return source.kind == kind && source.name == name;
  });
}

std::string pointer_step(std::string_view name) {
  std::string step;
  for (const char c : name) {
    if (c == '~' || c == '/') {
      step += c == '~' ? "~0" : "~1";
    } else {
      step += c;
    }
  }
  return step;
}

void add_path(ComponentHasher& hasher, ParsedRequest& parsed) {
  const policy::Route& route = parsed.route();
  std::vector<std::string> left_out;
  for (const formats::Source& source : route.ignore) {
    if (source.kind == formats::Source::Kind::path) left_out.push_back(source.name);
  }
  std::string_view path = parsed.path();
  std::string respelled;
  const bool may_differ_in_case = route.path.ignores_case() && path != route.path.text();
  if ((!left_out.empty() || may_differ_in_case) && route.path.matches(path)) {
    respelled = route.path.respell(path, left_out);
    path = respelled;
  }
  hasher.add_field(path).list({"path"}, path);
}

// False, with nothing added, if the text is malformed.
bool add_fields(ComponentHasher& hasher, const policy::Route& route, formats::Source::Kind kind,
                std::string_view encoded) {
  const formats::SortedFields fields{encoded};
  if (!fields.well_formed()) return false;
  hasher.add("f");
  for (const formats::SortedFields::Field& field : fields) {
    const std::string_view name = fields.name_of(field);
    if (ignores(route, kind, name)) continue;
    hasher.add("=").add_field(name).add_field(fields.value_of(field));
    hasher.list({kind == formats::Source::Kind::query ? "query:" : "form:", name},
                fields.value_of(field));
  }
  return true;
}

void add_parts(ComponentHasher& hasher, const policy::Route& route,
               std::vector<formats::Part>& parts) {
  std::stable_sort(parts.begin(), parts.end(),
                   [](const formats::Part& a, const formats::Part& b) { return a.name < b.name; });
  hasher.add("m");
  for (const formats::Part& part : parts) {
    if (ignores(route, formats::Source::Kind::form, part.name)) continue;
    hasher.add(part.file_name ? "@" : "=").add_field(part.name);
    if (part.file_name) {
      hasher.add_field(*part.file_name);
      hasher.list({"form:", part.name, " (file name)"}, *part.file_name);
    }
    hasher.add_field(part.bytes).list({"form:", part.name}, part.bytes);
  }
}

// Adds nothing unless the body is valid.
formats::JsonStatus add_json(ComponentHasher& hasher, const ParsedRequest& parsed,
                             std::string_view body, bool any_charset,
                             const formats::Sources& ignore, std::string_view root = {}) {
  const formats::JsonOptions options{parsed.rules().limits.json_depth, any_charset};
  std::vector<std::pair<std::string, std::string>> members;
  formats::JsonMemberCallback on_member;
  if (hasher.lists()) {
    on_member = [&](std::string_view name, std::string_view value) {
      members.emplace_back(pointer_step(name), value);
    };
  }
  const ReusedBuffer canonical{thread_json};
  const formats::JsonStatus status =
      formats::append_canonical_json(*canonical, body, options, ignore, on_member);
  if (status != formats::JsonStatus::valid) return status;
  hasher.add("j").add(*canonical);
  if (members.empty() && root.empty()) hasher.list({"body (JSON)"}, *canonical);
  for (const auto& [step, value] : members) hasher.list({"json:", root, "/", step}, value);
  return status;
}

// Only the tool and its arguments say what a call does. Its id and `_meta` change with each retry.
void add_tool_call(ComponentHasher& hasher, ParsedRequest& parsed) {
  constexpr std::string_view root = "/params/arguments";
  formats::Sources ignore{formats::parse_source("json:/idempotency_key"),
                          formats::parse_source("json:/idempotencyKey")};
  for (const formats::Source& source : parsed.route().ignore) {
    if (source.kind == formats::Source::Kind::json && source.name.starts_with(concat({root, "/"})))
      ignore.push_back(formats::parse_source(concat({"json:", source.name.substr(root.size())})));
  }
  const formats::McpMessage& call = parsed.mcp_message();
  hasher.add("t").add_field(call.tool).list({"mcp:tool"}, call.tool);
  if (add_json(hasher, parsed, call.arguments, true, ignore, root) != formats::JsonStatus::valid)
    hasher.add("b").add(call.arguments).list({"arguments (bytes)"}, call.arguments);
}

State add_grpc_message(ComponentHasher& hasher, ParsedRequest& parsed) {
  const policy::Route& route = parsed.route();
  const http::RequestView& request = parsed.request();
  const formats::GrpcMessage& message = parsed.grpc_message();
  const bool is_read = message.state == formats::GrpcMessage::State::read;
  const formats::ProtoType type = policy::request_type(route, request.target);
  const bool needs_fields =
      type.message != nullptr || has_kind(route.ignore, formats::Source::Kind::proto);
  if (!needs_fields || !formats::is_grpc_with_protobuf(request.headers)) {
    // These are the bytes of the same call without compression.
    const std::string_view bytes = is_read ? message.bytes() : request.body;
    hasher.add("b").add(is_read ? formats::grpc_prefix(bytes.size()) : "").add(bytes);
    hasher.list({"message (bytes)"}, bytes);
    return State::present;
  }
  if (!is_read) return State::unreadable;
  formats::ProtoFieldCallback on_field;
  if (hasher.lists()) {
    on_field = [&](std::string_view name, const Digest& value) {
      hasher.list({"proto:", name}, bytes_of(value));
    };
  }
  const formats::ProtoDigest value = formats::hash_proto(
      message.bytes(), type, route.ignore, parsed.rules().limits.form_fields, on_field);
  hasher.add("p").add(bytes_of(value.digest)).list({"message"}, bytes_of(value.digest));
  return value.state;
}

State add_body(ComponentHasher& hasher, ParsedRequest& parsed) {
  if (parsed.route().mode == policy::Mode::mcp) {
    add_tool_call(hasher, parsed);
    return State::present;
  }
  const std::optional<std::string_view> content = parsed.content();
  if (!content) return State::too_large;
  const std::string_view body = *content;
  const BodyType type = parsed.body_type();
  if (type.kind == BodyType::Kind::grpc) return add_grpc_message(hasher, parsed);
  if (type.kind == BodyType::Kind::json) {
    const formats::JsonStatus status =
        add_json(hasher, parsed, body, type.foreign_charset, parsed.route().ignore);
    if (status == formats::JsonStatus::valid) return State::present;
    if (status == formats::JsonStatus::too_deep) return State::too_deep;
  } else if (type.kind == BodyType::Kind::form) {
    const auto separators = static_cast<std::size_t>(std::ranges::count(body, '&'));
    if (separators >= parsed.rules().limits.form_fields) return State::too_many_fields;
    if (add_fields(hasher, parsed.route(), formats::Source::Kind::form, body)) {
      hasher.list({"body type"}, "form");
      return State::present;
    }
  } else if (type.kind == BodyType::Kind::multipart) {
    formats::Multipart& multipart = parsed.multipart(body);
    if (multipart.status == formats::MultipartStatus::too_many_parts) return State::too_many_parts;
    if (multipart.status == formats::MultipartStatus::valid) {
      add_parts(hasher, parsed.route(), multipart.parts);
      hasher.list({"body type"}, "multipart");
      return State::present;
    }
  }
  hasher.add("b").add(body).list({"body (bytes)"}, body);
  return State::present;
}

}  // namespace

Fingerprint fingerprint_content(ParsedRequest& parsed, std::vector<Component>* components) {
  ComponentHasher hasher{Component::Role::content, components};
  const std::string method = to_lower(parsed.request().method);
  hasher.add_field(method).list({"method"}, method);
  add_path(hasher, parsed);
  if (!add_fields(hasher, parsed.route(), formats::Source::Kind::query, parsed.query())) {
    hasher.add("b").add_field(parsed.query()).list({"query (bytes)"}, parsed.query());
  }
  const State state = add_body(hasher, parsed);
  if (components != nullptr) {
    for (const formats::Source& source : parsed.route().ignore) {
      components->push_back({Component::Role::ignored, to_string(source), {}});
    }
  }
  return {state, hasher.finish()};
}

}  // namespace onceguard::identity
