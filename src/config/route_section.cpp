#include <type_traits>

#include "base/text.hpp"
#include "config/sections.hpp"
#include "formats/proto_schema.hpp"
#include "formats/text_file.hpp"

namespace onceguard::config {
namespace {

using namespace policy;

ConditionSpec read_condition(const Setting& setting) {
  const Section section{setting, declared::condition()};
  ConditionSpec condition{section.require("source").text()};
  section.read("equals", condition.equals, &Setting::words);
  section.read("starts_with", condition.starts_with, &Setting::words);
  // An empty list is refused, because the condition would then be met by any value.
  if (setting.tree().children.size() > 1 && condition.equals.empty() &&
      condition.starts_with.empty())
    setting.nearest("equals").fail("must be given");
  return condition;
}

Conditions read_conditions(const Setting& setting) {
  Conditions conditions;
  for (const Setting& item : setting.items()) conditions.push_back(read_condition(item));
  return conditions;
}

EnvelopeSpec read_envelope(const Setting& setting) {
  const Section section{setting, declared::envelope()};
  EnvelopeSpec envelope;
  if (const auto status = section.find("status"))
    envelope.status = static_cast<int>(status->number(200, 599));
  section.read("content_type", envelope.content_type, &Setting::text);
  const Setting body = section.require("body");
  if (body.tree().kind == Tree::Kind::object) body.fail("must be text; put JSON in single quotes");
  envelope.body = body.text();
  return envelope;
}

RateLimitSpec read_rate_limit(const Setting& setting) {
  const Section section{setting, declared::rate_limit()};
  RateLimitSpec limit{section.require("count").number(1, 1'000'000'000'000),
                      section.require("per").duration()};
  section.read("by", limit.by, &Setting::words);
  return limit;
}

GrpcSpec read_grpc(const Setting& setting) {
  const Setting file = Section{setting, declared::grpc()}.require("descriptors");
  const std::string path = file.file_name();
  return {file.blame([&] { return formats::read_descriptor_set(formats::read_file(path)); })};
}

std::string read_text(const Setting& setting, Spelling spelling) {
  if (spelling == Spelling::file_name) {
    const std::string path = setting.file_name();
    return setting.blame([&] { return formats::read_text_file(path); });
  }
  // Without quotes, YAML reads {name} as a map.
  const Tree& tree = setting.tree();
  const bool is_name = spelling == Spelling::text_or_braced_name &&
                       tree.kind == Tree::Kind::object && tree.children.size() == 1 &&
                       tree.children.front().kind == Tree::Kind::null;
  return is_name ? concat({"{", tree.children.front().name, "}"}) : setting.text();
}

// One line for each type that a route setting can have.
// clang-format off
template <class T>
T read_value(const Setting& setting, const Declaration<T>& declaration) {
  if constexpr (std::is_enum_v<T>) return setting.choice<T>(declaration.choices);
  else if constexpr (std::is_same_v<T, bool>) return setting.flag();
  else if constexpr (std::is_same_v<T, Duration>) return setting.duration();
  else if constexpr (std::is_same_v<T, std::size_t>) return setting.size();
  else if constexpr (std::is_same_v<T, Words>) return setting.words();
  else if constexpr (std::is_same_v<T, ConditionSpec>) return read_condition(setting);
  else if constexpr (std::is_same_v<T, Conditions>) return read_conditions(setting);
  else if constexpr (std::is_same_v<T, Ask>) return read_ask(setting);
  else if constexpr (std::is_same_v<T, core::Labels>) return read_labels(setting);
  else if constexpr (std::is_same_v<T, RateLimitSpec>) return read_rate_limit(setting);
  else if constexpr (std::is_same_v<T, GrpcSpec>) return read_grpc(setting);
  else if constexpr (std::is_same_v<T, std::string>) return read_text(setting, declaration.spelling);
  else static_assert(sizeof(T) == 0, "add a line here that reads this type");
}
// clang-format on

}  // namespace

RouteSpec read_route(const Setting& setting) {
  const Section section{setting, declared::route()};
  RouteSpec route;
  // A `profile` is a name, or else the user's own format.
  if (const auto own = section.find("profile"); own && own->tree().kind == Tree::Kind::object) {
    route.profile = Profile::envelope;
    route.envelope = read_envelope(*own);
  }
  for_each_route_setting([&](const auto& declaration, auto member) {
    const auto given = section.find(declaration.name);
    if (given && !(route.*member)) route.*member = read_value(*given, declaration);
  });
  return route;
}

}  // namespace onceguard::config
