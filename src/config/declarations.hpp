#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Every setting of a config file. A section takes only the names that are declared for it, and the
// JSON Schema is made from the same lists.
namespace onceguard::config {

using Names = std::vector<std::string_view>;

enum class Form : std::uint8_t {
  text,
  // One text, or a list of them.
  words,
  flag,
  number,
  duration,
  size,
  choice,
  labels,
  // Text, or {name} without its quotes.
  text_or_braced_name,
  // The rest have `members`.
  section,
  choice_or_section,
  section_or_list,
  list_of_sections,
};

struct Declared;
using Declarations = std::vector<Declared>;

struct Declared {
  std::string_view name;
  Form form;
  // For an editor to show, in Markdown.
  std::string_view text;
  const Declarations& (*members)() = nullptr;
  // In the order of the enumerators.
  Names choices;
};

namespace declared {

const Declarations& top();
const Declarations& service();
const Declarations& limits();
const Declarations& tls();
const Declarations& upstream_tls();
const Declarations& admin();
const Declarations& admin_token();
const Declarations& claims();
const Declarations& jwt();
const Declarations& auth();
const Declarations& cors();
const Declarations& tokens();
const Declarations& messages();
const Declarations& encryption();
const Declarations& audit();

// Made from policy/route_settings.inc.
const Declarations& route();
const Declarations& condition();
const Declarations& envelope();
const Declarations& rate_limit();
const Declarations& ask();
const Declarations& grpc();

inline const Names log_levels{"debug", "info", "warn", "error", "off"};
inline const Names log_formats{"text", "json"};
inline const Names roles{"read", "operate"};

}  // namespace declared

// It knows names and forms. What depends on other settings is left to `onceguard check`.
std::string json_schema();

}  // namespace onceguard::config
