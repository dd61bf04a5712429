#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

// JSON as text. A stored result is passed on as it was written, since a parsed one would send its
// numbers through a double.
namespace onceguard::admin {

bool is_json(std::string_view text);
bool is_utf8(std::string_view text);

// In text that is not UTF-8, each byte outside ASCII becomes '?'.
std::string json_string(std::string_view text);
// The elements are JSON already.
std::string json_array(const std::vector<std::string>& elements);

class JsonObject {
 public:
  JsonObject& json(std::string_view name, std::string_view value);
  JsonObject& text(std::string_view name, std::string_view value) {
    return json(name, json_string(value));
  }
  template <class Integer>
  JsonObject& number(std::string_view name, Integer value) {
    return json(name, std::to_string(value));
  }
  JsonObject& flag(std::string_view name, bool value) {
    return json(name, value ? "true" : "false");
  }

  std::string str() const;

 private:
  std::string members_;
};

// A field of a body, or a query parameter, is wrong. what() is "<field>: <cause>".
class BadField : public std::invalid_argument {
 public:
  BadField(std::string_view field, std::string_view cause);

  const std::string& field() const { return field_; }

 private:
  std::string field_;
};

// The members of a request's JSON object. It points into the body. Every function throws BadField.
class JsonBody {
 public:
  JsonBody(std::string_view body, std::initializer_list<std::string_view> known_fields);

  // As it was written.
  std::optional<std::string_view> json(std::string_view field) const;

  // For the rest, null counts as absent, and a whole number as its digits.
  std::optional<std::string> text(std::string_view field) const;
  std::string required_text(std::string_view field) const;
  // One text or a list of them.
  std::vector<std::string> texts(std::string_view field) const;
  std::optional<Duration> duration(std::string_view field) const;

 private:
  std::map<std::string, std::string_view, std::less<>> members_;
};

}  // namespace onceguard::admin
