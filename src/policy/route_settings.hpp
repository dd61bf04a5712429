#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/size.hpp"
#include "core/labels.hpp"
#include "core/terms.hpp"
#include "policy/asking.hpp"
#include "policy/service.hpp"

namespace onceguard::formats {
struct ProtoSchema;
}

// The types of route settings, and what is made from their list in route_settings.inc.
namespace onceguard::policy {

enum class Mode : std::uint8_t { debounce, replay, business, token, form, webhook, mcp };
enum class OnDuplicate : std::uint8_t { reject, replay };
enum class OnStoreDown : std::uint8_t { reject, local, allow };
enum class Profile : std::uint8_t { problem, ruoyi, stripe, jsonrpc, envelope };

using Words = std::vector<std::string>;

struct ConditionSpec {
  std::string source;
  // A JSON number or boolean is compared as its text: "200", "true".
  Words equals;
  Words starts_with;
};
using Conditions = std::vector<ConditionSpec>;

struct EnvelopeSpec {
  std::optional<int> status;
  std::string content_type = "application/json";
  std::string body;
};

struct RateLimitSpec {
  std::int64_t count = 0;
  Duration per{};
  Words by{"auto"};
};

struct GrpcSpec {
  std::shared_ptr<const formats::ProtoSchema> descriptors;
};

enum class SettingKind : std::uint8_t { behaviour, tuning };

// Which routes take a setting from `defaults`. A webhook provider redelivers for days and from any
// of its machines, so a default written for the site's own clients would lose or repeat events.
enum class Inherited : std::uint8_t { always, never, not_by_webhooks, only_if_meant_for_webhooks };

// How a config file gives a text setting.
enum class Spelling : std::uint8_t { text, text_or_braced_name, file_name };

template <class T>
struct Declaration {
  std::string_view name;
  SettingKind kind;
  // For the manual, in whole sentences of Markdown.
  std::string_view text;
  // The names of an enum's values, in their order.
  std::vector<std::string_view> choices;
  // The default, and the modes that have another.
  std::optional<T> value;
  std::map<Mode, T> by_mode;
  // What the manual shows where there is no default value.
  std::string_view default_text = "none";
  // Bounds of a duration or a size.
  std::optional<T> least;
  std::optional<T> most;
  Inherited inherited = Inherited::always;
  Spelling spelling = Spelling::text;

  std::optional<T> default_in(Mode mode) const {
    return by_mode.contains(mode) ? by_mode.at(mode) : value;
  }
};

template <class T>
constexpr bool has_bounds = std::is_same_v<T, Duration> || std::is_same_v<T, std::size_t>;
inline std::string format_amount(Duration value) {
  return format_duration(value);
}
inline std::string format_amount(std::size_t value) {
  return format_size(value);
}

// declared::window() and so on.
namespace declared {
#define ROUTE_SETTING(Type, name, ...) const Declaration<Type>& name();
#include "policy/route_settings.inc"
}  // namespace declared

// A route, or a `defaults` section, as the user states it.
struct RouteSpec {
#define ROUTE_SETTING(Type, name, ...) std::optional<Type> name;
#include "policy/route_settings.inc"
  // Set along with Profile::envelope.
  std::optional<EnvelopeSpec> envelope;
  std::size_t service = top_level;
  // See Route::is_in_process.
  bool is_in_process = false;
};

// The settings that a Route has just as they were stated.
struct PlainSettings {
#define ROUTE_SETTING(Type, name, ...) Type name = declared::name().value.value_or(Type{});
#define PARSED_ROUTE_SETTING(...)
#include "policy/route_settings.inc"
};

// Calls visit(declaration, pointer to its member of RouteSpec) for each setting.
template <class Visit>
void for_each_route_setting(const Visit& visit) {
#define ROUTE_SETTING(Type, name, ...) visit(declared::name(), &RouteSpec::name);
#include "policy/route_settings.inc"
}

// Fills in what the route leaves unset, as far as a route of that mode inherits it.
void inherit(RouteSpec& route, Mode mode, const RouteSpec& defaults);

// Fills in what is still unset with the declared defaults.
void apply_defaults(RouteSpec& route, Mode mode);

PlainSettings plain_settings_of(const RouteSpec& route);

}  // namespace onceguard::policy
