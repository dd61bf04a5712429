#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace onceguard::policy {

// Texts by name. The built-in names are those of the outcomes, "page.*" and "tool.*".
using Catalogue = std::map<std::string, std::string, std::less<>>;

// By language tag ("zh-CN" or "zh_CN"). The empty tag is the base catalogue, messages.properties.
using Catalogues = std::map<std::string, Catalogue, std::less<>>;

// Reads a Java properties file in UTF-8. Throws std::invalid_argument: "<line>: <cause>".
Catalogue parse_properties(std::string_view text);

// Reads the messages.properties and messages_<locale>.properties of a directory. Throws
// std::runtime_error, naming the file, the line and the cause.
Catalogues load_catalogues(const std::string& directory);

// The built-in English and Chinese texts, under the user's own.
class Messages {
 public:
  struct Text {
    std::string_view text;
    // In lower case; empty if not known.
    std::string_view language;
  };

  // The base catalogue counts as written in the default language.
  explicit Messages(const Catalogues& own = {}, std::string_view default_language = "en");

  bool has(std::string_view name) const;
  bool speaks_default_language() const;

  // In the best language that has the name. Empty unless has(name).
  Text find(std::string_view name, std::string_view accept_language) const;

 private:
  Text find_in(std::string_view name, std::string_view language) const;

  Catalogues own_;
  std::string default_language_;
};

}  // namespace onceguard::policy
