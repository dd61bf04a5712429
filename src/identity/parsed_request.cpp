#include "identity/parsed_request.hpp"

#include "base/percent.hpp"
#include "base/text.hpp"
#include "formats/form.hpp"
#include "formats/graphql.hpp"
#include "formats/headers.hpp"
#include "formats/json.hpp"
#include "formats/text_file.hpp"
#include "formats/xml.hpp"
#include "http/address.hpp"
#include "http/syntax.hpp"
#include "policy/grpc_methods.hpp"

namespace onceguard::identity {
namespace {

using Kind = formats::Source::Kind;
using State = formats::Lookup::State;

bool is_json_type(std::string_view type) {
  if (type.size() < 5) return false;
  const std::string_view tail = type.substr(type.size() - 5);
  return iequals(tail, "/json") || iequals(tail, "+json");
}

BodyType parse_body_type(std::string_view content_type) {
  http::Parameters parameters{content_type};
  const std::string_view type = parameters.head();
  if (is_json_type(type)) {
    const std::string_view charset = parameters.find("charset").value_or("utf-8");
    return {BodyType::Kind::json, {}, !iequals(charset, "utf-8") && !iequals(charset, "utf8")};
  }
  if (iequals(type, "application/x-www-form-urlencoded")) return {BodyType::Kind::form, {}};
  if (istarts_with(type, "multipart/")) {
    const auto boundary = parameters.find("boundary");
    if (boundary && !parameters.broken()) return {BodyType::Kind::multipart, *boundary};
    return {.is_in_doubt = true};
  }
  return {};
}

}  // namespace

ParsedRequest::ParsedRequest(const policy::Rules& rules, const policy::Route& route,
                             const http::RequestView& request, const Credentials* credentials)
    : rules_(rules),
      route_(route),
      request_(request),
      credentials_(credentials),
      target_(http::split_target(request.target)) {}

std::string_view ParsedRequest::path() {
  if (path_) return *path_;
  std::string_view path = http::normalise_path(target_.path, http::Separators::plain, path_buffer_);
  if (http::has_escaped_separator(target_.path) && !route_.path.matches(path)) {
    path = http::normalise_path(target_.path, http::Separators::escaped_too, path_buffer_);
  }
  path_ = path;
  return path;
}

BodyType ParsedRequest::body_type() const {
  std::optional<std::string_view> content_type;
  for (const http::Header& header : request_.headers) {
    if (!iequals(header.name, "Content-Type")) continue;
    if (content_type && *content_type != header.value) return {.is_in_doubt = true};
    content_type = header.value;
  }
  if (!content_type || request_.body.empty()) return {};
  const http::Header only{"Content-Type", *content_type};
  return formats::is_grpc({&only, 1}) ? BodyType{BodyType::Kind::grpc}
                                      : parse_body_type(*content_type);
}

formats::Multipart& ParsedRequest::multipart(std::string_view body) {
  if (multipart_ && multipart_body_ == body.data()) return *multipart_;
  multipart_body_ = body.data();
  return multipart_.emplace(
      formats::parse_multipart(body, body_type().boundary, rules_.limits.multipart_parts));
}

std::optional<std::string_view> ParsedRequest::decoded_body() {
  if (!decoded_ && formats::applied_codings(request_.headers) == 0) return request_.body;
  if (!decoded_) decoded_ = formats::decode_body(request_.headers, request_.body, route_.max_body);
  if (decoded_->is_too_large) return std::nullopt;
  // A framework may have decoded the body, and left the header.
  return decoded_->body ? std::string_view{*decoded_->body} : request_.body;
}

std::optional<std::string_view> ParsedRequest::content() {
  return route_.decode_body ? decoded_body() : request_.body;
}

const formats::GrpcMessage& ParsedRequest::grpc_message() {
  if (!grpc_message_)
    grpc_message_ = formats::read_grpc_message(request_.headers, request_.body, route_.max_body);
  return *grpc_message_;
}

const formats::McpMessage& ParsedRequest::mcp_message() {
  if (!mcp_message_)
    mcp_message_ = formats::read_mcp_message(decoded_body().value_or(""), rules_.limits.json_depth);
  return *mcp_message_;
}

formats::Lookup ParsedRequest::find(const formats::Source& source) {
  formats::Lookup found;
  switch (source.kind) {
    case Kind::header:
      return formats::find_in_headers(request_.headers, source.name);
    case Kind::cookie:
      for (const std::string_view value : cookies(source.name)) found.add(std::string{value});
      break;
    case Kind::query:
      return formats::find_in_form(target_.query, source.name);
    case Kind::path:
      return find_path_parameter(source.name);
    case Kind::form:
    case Kind::json:
    case Kind::xml:
    case Kind::graphql:
      found = find_in_body(source);
      if (!reads_as_in_0_1_ || !found.was_unreadable_in_0_1) break;
      return found.text_in_0_1 ? formats::Lookup{State::present, *found.text_in_0_1}
                               : formats::Lookup{};
    case Kind::proto:
      return find_in_grpc(source);
    case Kind::mcp:
      return find_in_tool_call(source);
    case Kind::jwt:
    case Kind::auth:
      return find_verified(source);
    case Kind::ip:
      found.add(http::client_address(request_, rules_.trusted_proxies));
      break;
    case Kind::host:
      if (const auto host = http::find_header(request_.headers, "Host"))
        found.add(http::host_name(*host));
      break;
    case Kind::body:
    case Kind::status:
    case Kind::content:
    case Kind::automatic:
      break;
  }
  return found;
}

formats::Lookup ParsedRequest::find_in_body(const formats::Source& source) {
  const bool decodes = looks_inside_ || source.kind == Kind::xml || source.kind == Kind::graphql;
  const std::optional<std::string_view> body = decodes ? decoded_body() : request_.body;
  if (!body) return {State::too_large};
  formats::Lookup found = find_in_text(*body, source);
  if (found.state != State::missing && found.state != State::unreadable) return found;
  // A body that has not been decompressed cannot be called malformed.
  if (!decodes && formats::applied_codings(request_.headers) != 0)
    return {.in_invalid_json = found.in_invalid_json};
  // The service may know a coding that is unknown here, or take a stream that is cut short.
  const bool is_still_coded = decoded_ && !decoded_->body && !formats::is_utf8(*body);
  return is_still_coded ? formats::lookup_in_unreadable_body() : found;
}

// JSON and XML are read whatever the Content-Type says: many servers never look at it.
formats::Lookup ParsedRequest::find_in_text(std::string_view body, const formats::Source& source) {
  const std::size_t max_depth = rules_.limits.json_depth;
  if (source.kind == Kind::json) return formats::find_in_json(body, source, max_depth);
  if (source.kind == Kind::xml) return formats::find_in_xml(body, source, max_depth);
  if (source.kind == Kind::form) return find_form_field(body, source.name);
  return find_operation_type(body);
}

formats::Lookup ParsedRequest::find_operation_type(std::string_view body) {
  const std::size_t max_depth = rules_.limits.json_depth;
  const BodyType::Kind kind = body_type().kind;
  if (kind == BodyType::Kind::multipart) {
    // An upload has its JSON in this part.
    const formats::Lookup operations = find_form_field(body, "operations");
    if (operations.state != State::present) return {operations.state};
    return formats::find_operation_type_in_json(operations.text, max_depth);
  }
  const std::string_view fields = kind == BodyType::Kind::form ? body : target_.query;
  const std::string name = formats::find_in_form(fields, "operationName").text;
  const formats::Lookup query = formats::find_in_form(fields, "query");
  formats::Lookup found = formats::find_operation_type_in_json(body, max_depth);
  if (query.state == State::missing) {
    // A bare document may start with a brace too, but no quote follows that.
    const std::size_t first_name = body.find_first_not_of("{[ \t\r\n");
    const bool is_meant_as_json =
        kind == BodyType::Kind::json || (first_name != body.npos && body[first_name] == '"');
    if (!found.in_invalid_json || (is_meant_as_json && found.state == State::unreadable))
      return found;
    return formats::find_operation_type(body, name);
  }
  // Servers differ on which of two documents they run.
  if (query.state != State::present || found.state != State::missing) return {State::ambiguous};
  return formats::find_operation_type(query.text, name);
}

formats::Lookup ParsedRequest::find_in_grpc(const formats::Source& source) {
  using Message = formats::GrpcMessage::State;
  // Some servers read a message whatever its Content-Type says.
  if (!formats::is_grpc(request_.headers) && grpc_message().state != Message::read) return {};
  if (grpc_message().state == Message::none) return {};
  if (grpc_message().state == Message::too_large) return {State::too_large};
  if (grpc_message().state != Message::read || !formats::is_grpc_with_protobuf(request_.headers))
    return {State::unreadable};
  return formats::find_in_proto(grpc_message().bytes(), source,
                                policy::request_type(route_, request_.target));
}

formats::Lookup ParsedRequest::find_in_tool_call(const formats::Source& source) {
  const formats::McpMessage& call = mcp_message();
  if (call.kind != formats::McpMessage::Kind::tool_call) return {};
  if (source.name == "tool") return {State::present, call.tool};
  return formats::find_idempotency_key(call);
}

formats::Lookup ParsedRequest::find_verified(const formats::Source& source) const {
  if (credentials_ == nullptr) return {};
  const std::size_t max_depth = rules_.limits.json_depth;
  if (source.kind == Kind::jwt) {
    if (!credentials_->claims) return {};
    return formats::find_in_json(*credentials_->claims, source, max_depth);
  }
  const http::Answer* answer = credentials_->auth_answer.get();
  if (answer == nullptr) return {};
  if (source.points_into_json()) return formats::find_in_json(answer->body, source, max_depth);
  formats::Lookup found;
  for (const auto& [name, value] : answer->headers) {
    if (iequals(name, source.name)) found.add(std::string{trim(value)});
  }
  return found;
}

formats::Lookup ParsedRequest::token() {
  if (!rules_.jwt) return {};
  constexpr std::string_view scheme = "Bearer ";
  for (const formats::Source& source : rules_.jwt->from) {
    formats::Lookup found = find(source);
    if (istarts_with(found.text, scheme))
      found.text.erase(0, found.text.find_first_not_of(' ', scheme.size()));
    if (!found.text.empty()) return found;
  }
  return {};
}

std::vector<std::string_view> ParsedRequest::cookies(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const http::Header& header : request_.headers) {
    if (!iequals(header.name, "Cookie")) continue;
    for_each_cookie(header.value, [&](std::string_view its_name, std::string_view value) {
      if (its_name == name) values.push_back(value);
    });
  }
  return values;
}

formats::Lookup ParsedRequest::find_path_parameter(std::string_view name) {
  formats::Lookup found;
  const auto add_from = [&](std::string_view normalised) {
    if (!route_.path.matches(normalised)) return;
    const std::string_view value = route_.path.parameter(normalised, name).value_or("");
    found.add(percent_decode(value).value_or(std::string{value}));
  };
  add_from(path());
  // "x%2F..%2F7" is "7" to a server that decodes before it resolves dots.
  if (found.text.find_first_of("/\\") != std::string::npos) {
    std::string buffer;
    add_from(http::normalise_path(target_.path, http::Separators::escaped_too, buffer));
  }
  return found;
}

formats::Lookup ParsedRequest::find_form_field(std::string_view body, std::string_view name) {
  const BodyType type = body_type();
  if (type.kind == BodyType::Kind::form) return formats::find_in_form(body, name);
  if (type.is_in_doubt) return formats::lookup_in_unreadable_body();
  formats::Lookup found;
  if (type.kind != BodyType::Kind::multipart) return found;
  if (multipart(body).status == formats::MultipartStatus::too_many_parts) {
    return {State::too_many_parts, {}};
  }
  if (multipart(body).status != formats::MultipartStatus::valid)
    return formats::lookup_in_unreadable_body();
  for (const formats::Part& part : multipart(body).parts) {
    if (part.name == name) found.add(std::string{part.bytes});
  }
  return found;
}

}  // namespace onceguard::identity
