// Makes docs/reference/route-settings.md from the declarations, and checks that it is up to date.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <type_traits>

#include "base/text.hpp"
#include "formats/text_file.hpp"
#include "policy/route.hpp"

namespace onceguard::policy {
namespace {

constexpr std::string_view page_opening =
    R"(<!-- Generated from src/policy/route_settings.inc. CONTRIBUTING.md says how to change it. -->
# Route settings

This page lists every setting that a route can have in [the config file](configuration.md).

```yaml
defaults:
  wait: 10s
routes:
  - {match: POST /orders, name: orders, mode: replay, window: 2d}
```

This route sets its own `window`, takes `wait` from `defaults`, and gets its `key` from its mode. A setting comes from the
route if it is there, else from the `defaults` of the route's service, else from the top-level `defaults`, and else from
the tables below.
)";

template <class Texts>
std::string in_code(const Texts& texts) {
  std::string list;
  for (const std::string_view text : texts) append(list, {list.empty() ? "`" : ", `", text, "`"});
  return list;
}

template <class T>
std::string shown(const Declaration<T>& setting, const std::optional<T>& value) {
  if (!value) return std::string{setting.default_text};
  if constexpr (std::is_same_v<T, bool>) return *value ? "true" : "false";
  if constexpr (has_bounds<T>) return format_amount(*value);
  if constexpr (std::is_same_v<T, std::string>) return in_code(Words{*value});
  if constexpr (std::is_same_v<T, Words>) return in_code(*value);
  if constexpr (std::is_enum_v<T>)
    return concat({"`", setting.choices.at(static_cast<std::size_t>(*value)), "`"});
  ADD_FAILURE() << "shown() cannot write the default of " << setting.name;
  return {};
}

template <class T>
std::string values_of(const Declaration<T>& setting) {
  if constexpr (has_bounds<T>) {
    return concat({std::is_same_v<T, Duration> ? "a duration" : "a size",
                   setting.least ? ", at least " + shown(setting, setting.least) : "",
                   setting.most ? ", at most " + shown(setting, setting.most) : ""});
  }
  if (std::is_enum_v<T>) return in_code(setting.choices);
  if (std::is_same_v<T, bool>) return "true or false";
  if (std::is_same_v<T, Words>) return "one value or a list";
  if (std::is_same_v<T, ConditionSpec>) return "a condition";
  if (std::is_same_v<T, Conditions>) return "a condition or a list";
  if (std::is_same_v<T, Ask>) return "`{url, token, timeout, rate}`";
  if (std::is_same_v<T, RateLimitSpec>) return "`{count, per, by}`";
  if (std::is_same_v<T, GrpcSpec>) return "`{descriptors}`";
  if (std::is_same_v<T, core::Labels>) return "names with sources";
  EXPECT_TRUE((std::is_same_v<T, std::string>)) << "values_of() cannot describe " << setting.name;
  return setting.spelling == Spelling::file_name ? "a file name" : "text";
}

std::string table_of(SettingKind kind) {
  std::string table = "| Setting | Values | Default | Meaning |\n|---|---|---|---|\n";
  for_each_route_setting([&](const auto& setting, auto /*member*/) {
    if (setting.kind != kind) return;
    const std::string value =
        setting.by_mode.empty() ? shown(setting, setting.value) : "[by mode](#defaults-by-mode)";
    append(table, {"| `", setting.name, "` | ", values_of(setting), " | ", value, " | ",
                   setting.text, " |\n"});
  });
  return table;
}

std::string table_of_modes() {
  const std::vector<std::string_view>& modes = declared::mode().choices;
  std::string table = "| Setting |";
  std::string rule = "\n|---|";
  for (const std::string_view mode : modes) {
    append(table, {" `", mode, "` |"});
    rule += "---|";
  }
  table += rule;
  for_each_route_setting([&](const auto& setting, auto /*member*/) {
    if (setting.by_mode.empty()) return;
    append(table, {"\n| `", setting.name, "` |"});
    for (std::size_t mode = 0; mode < modes.size(); ++mode)
      append(table, {" ", shown(setting, setting.default_in(static_cast<Mode>(mode))), " |"});
  });
  return table + "\n";
}

std::string names_of(Inherited inherited) {
  std::vector<std::string_view> names;
  for_each_route_setting([&](const auto& setting, auto /*member*/) {
    if (setting.inherited == inherited) names.push_back(setting.name);
  });
  return in_code(names);
}

std::string route_settings_page() {
  return concat(
      {page_opening, "\n## Settings that change behaviour\n\n", table_of(SettingKind::behaviour),
       "\n## Tuning\n\nMost routes can leave these as they are.\n\n", table_of(SettingKind::tuning),
       "\n## Defaults by mode\n\n",
       "A value under `defaults` replaces these, with the exceptions below.\n\n", table_of_modes(),
       "\n## What `defaults` does not cover\n\n",
       "- These belong to one route, and cannot stand under `defaults`: ",
       names_of(Inherited::never), ".\n- A `webhook` route never takes these from `defaults`: ",
       names_of(Inherited::not_by_webhooks),
       ".\n- A `webhook` route takes these only from a `defaults` that has `mode: webhook`: ",
       names_of(Inherited::only_if_meant_for_webhooks), ".\n"});
}

TEST(RouteSettings, ThePageIsUpToDate) {
  if (std::getenv("ONCEGUARD_REGENERATE") != nullptr)
    std::ofstream{ROUTE_SETTINGS_PAGE} << route_settings_page();
  EXPECT_TRUE(formats::read_text_file(ROUTE_SETTINGS_PAGE) == route_settings_page())
      << ROUTE_SETTINGS_PAGE " is stale. To regenerate it, run\n"
      << "  ONCEGUARD_REGENERATE=1 build/release/config_tests";
}

template <class T>
void expect_complete(const Declaration<T>& setting) {
  SCOPED_TRACE(setting.name);
  EXPECT_TRUE(setting.text.ends_with('.')) << "write whole sentences";
  EXPECT_EQ(setting.choices.empty(), !std::is_enum_v<T>) << "an enum needs .choices";
  EXPECT_TRUE(has_bounds<T> || (!setting.least && !setting.most)) << "nothing checks these bounds";
}

TEST(RouteSettings, EachDeclarationIsComplete) {
  for_each_route_setting([](const auto& setting, auto /*member*/) { expect_complete(setting); });
}

}  // namespace
}  // namespace onceguard::policy
