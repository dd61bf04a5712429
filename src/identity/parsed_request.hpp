#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "formats/coding.hpp"
#include "formats/grpc.hpp"
#include "formats/lookup.hpp"
#include "formats/mcp.hpp"
#include "formats/multipart.hpp"
#include "http/message.hpp"
#include "identity/credentials.hpp"
#include "policy/rules.hpp"

namespace onceguard::identity {

struct BodyType {
  enum class Kind { bytes, json, form, multipart, grpc };

  Kind kind = Kind::bytes;
  std::string_view boundary;
  // A charset other than UTF-8 is declared.
  bool foreign_charset = false;
  // It is `bytes` only because its Content-Type is broken, or is given twice.
  bool is_in_doubt = false;
};

// Calls `visit(name, value)` for each cookie of a Cookie header, in the order sent.
template <class Visit>
void for_each_cookie(std::string_view header, const Visit& visit) {
  while (!header.empty()) {
    std::string_view value = take_until(header, ';');
    const std::string_view name = trim(take_until(value, '='));
    value = trim(value);
    const bool quoted = value.size() >= 2 && value.starts_with('"') && value.ends_with('"');
    visit(name, quoted ? value.substr(1, value.size() - 2) : value);
  }
}

// A request as one route sees it. What it is given must outlive it.
class ParsedRequest {
 public:
  ParsedRequest(const policy::Rules& rules, const policy::Route& route,
                const http::RequestView& request, const Credentials* credentials = nullptr);
  ParsedRequest(const ParsedRequest&) = delete;
  ParsedRequest& operator=(const ParsedRequest&) = delete;

  const policy::Rules& rules() const { return rules_; }
  const policy::Route& route() const { return route_; }
  const http::RequestView& request() const { return request_; }
  std::string_view query() const { return target_.query; }

  // Normalised in the way that the route matches.
  std::string_view path();
  BodyType body_type() const;
  // `body` is of that type.
  formats::Multipart& multipart(std::string_view body);

  // The body that is compared: decoded under `decode_body`, and else as it was sent. Empty if it
  // decodes to more than max_body.
  std::optional<std::string_view> content();
  // The decoded body, even without `decode_body`. One that cannot be decoded is returned as sent.
  std::optional<std::string_view> decoded_body();
  // From now on, sources find only what release 0.1 found. Unless it `decodes`, json: and form:
  // sources read a compressed body as it was sent.
  void read_as_in_0_1(bool decodes) {
    reads_as_in_0_1_ = true;
    looks_inside_ = decodes;
  }
  // The body as one gRPC message, or as a message to an MCP server.
  const formats::GrpcMessage& grpc_message();
  const formats::McpMessage& mcp_message();

  formats::Lookup find(const formats::Source& source);
  // Each value of a cookie, in the order sent.
  std::vector<std::string_view> cookies(std::string_view name) const;
  // The JWT that the request presents, which nobody has checked.
  formats::Lookup token();
  bool has_verified_token() const { return credentials_ != nullptr && credentials_->claims; }

 private:
  formats::Lookup find_in_body(const formats::Source& source);
  formats::Lookup find_in_text(std::string_view body, const formats::Source& source);
  formats::Lookup find_in_grpc(const formats::Source& source);
  formats::Lookup find_in_tool_call(const formats::Source& source);
  formats::Lookup find_verified(const formats::Source& source) const;
  formats::Lookup find_operation_type(std::string_view body);
  formats::Lookup find_path_parameter(std::string_view name);
  formats::Lookup find_form_field(std::string_view body, std::string_view name);

  const policy::Rules& rules_;
  const policy::Route& route_;
  const http::RequestView& request_;
  const Credentials* credentials_;
  http::Target target_;
  bool looks_inside_ = true;
  bool reads_as_in_0_1_ = false;
  std::optional<formats::Decoded> decoded_;
  std::optional<std::string_view> path_;
  std::string path_buffer_;
  std::optional<formats::Multipart> multipart_;
  const char* multipart_body_ = nullptr;
  std::optional<formats::GrpcMessage> grpc_message_;
  std::optional<formats::McpMessage> mcp_message_;
};

}  // namespace onceguard::identity
