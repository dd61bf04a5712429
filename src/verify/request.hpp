#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/source.hpp"

namespace onceguard::verify {

using Header = std::pair<std::string, std::string>;

struct Request {
  std::string method;
  std::string target;
  std::vector<Header> headers;
  std::string body;

  bool has(const Header& header) const;
  // Takes the place of all headers of that name.
  void set(const Header& header);
};

// A saved request under a key that has never been used.
struct Fresh {
  Request request;
  // The key first. An answer may repeat them, which then says nothing about the work.
  std::vector<std::string> new_values;
};

// Makes requests like a saved one. The saved key is never sent.
class Pattern {
 public:
  // `key` is where the key is, if no usual header, field or {{key}} holds it. Throws
  // std::invalid_argument with the cause.
  Pattern(Request saved, const std::optional<formats::Source>& key);

  // Such as "POST /orders". It leaves out the query, which may hold a credential.
  std::string title() const;
  bool has_key() const { return has_key_mark_ || !keys_.empty(); }
  // What is new in each probe, for people.
  std::string novelty() const;

  Fresh fresh() const;
  // All later requests have this "name=value" too.
  void add_cookie(std::string_view cookie);

  // The field that with_other_content() changes. It is no id, key or time.
  const std::optional<formats::Source>& changeable() const { return changeable_; }
  // Changes the last character of that field, so that 450 becomes 451.
  Request with_other_content(Request request) const;

 private:
  Request saved_;
  std::vector<formats::Source> keys_;
  bool has_key_mark_ = false;
  bool has_unique_mark_ = false;
  std::optional<formats::Source> changeable_;
};

}  // namespace onceguard::verify
