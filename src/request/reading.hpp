#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "http/message.hpp"
#include "request/found.hpp"
#include "request/multipart.hpp"
#include "request/rules.hpp"

namespace onceguard::request {

struct BodyType {
  enum class Kind { bytes, json, form, multipart };

  Kind kind = Kind::bytes;
  std::string_view boundary;
  // A charset other than UTF-8 is declared.
  bool foreign_charset = false;
};

// A request as one route sees it. All three must outlive it.
class Reading {
 public:
  Reading(const Rules& rules, const Route& route, const http::RequestView& request);
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;

  const Rules& rules() const { return rules_; }
  const Route& route() const { return route_; }
  const http::RequestView& request() const { return request_; }
  std::string_view query() const { return target_.query; }

  // Normalised in the way that the route matches.
  std::string_view path();
  BodyType body_type() const;
  // Only for a body of that type.
  Multipart& multipart();

  Found find(const Source& source);
  // Each value of a cookie, in the order sent.
  std::vector<std::string_view> cookies(std::string_view name) const;

 private:
  Found find_path_parameter(std::string_view name);
  Found find_form_field(std::string_view name);

  const Rules& rules_;
  const Route& route_;
  const http::RequestView& request_;
  Target target_;
  std::optional<std::string_view> path_;
  std::string path_buffer_;
  std::optional<Multipart> multipart_;
};

Found find_in_headers(http::Headers headers, std::string_view name);

}  // namespace onceguard::request
