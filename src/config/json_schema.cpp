#include "base/text.hpp"
#include "config/declarations.hpp"
#include "formats/json_writer.hpp"

namespace onceguard::config {
namespace {

using formats::JsonObject;

// YAML reads 200 and true as a number and a boolean, and the gateway takes them as text.
constexpr std::string_view text_schema = R"({"type":["string","number","boolean"]})";
constexpr std::string_view variable_schema = R"({"type":"string","pattern":"\\$\\{"})";

std::string list_schema(std::string_view item) {
  return JsonObject{}.json("type", R"(["array","null"])").json("items", item).str();
}

std::string pattern_schema(std::string_view pattern) {
  return JsonObject{}.text("type", "string").text("pattern", pattern).str();
}

std::string choice_schema(const Names& choices) {
  std::vector<std::string> quoted;
  quoted.reserve(choices.size());
  for (const std::string_view choice : choices) quoted.push_back(formats::json_string(choice));
  return JsonObject{}.json("enum", formats::json_array(quoted)).str();
}

// A link in a text leads to a page of the manual, which an editor does not have.
std::string without_links(std::string_view markdown) {
  std::string plain{markdown};
  for (auto middle = plain.find("]("); middle != plain.npos; middle = plain.find("](")) {
    plain.erase(middle, plain.find(')', middle) + 1 - middle);
    plain.erase(plain.rfind('[', middle), 1);
  }
  return plain;
}

JsonObject section_schema(const Declarations& members);

std::vector<std::string> alternatives_for(const Declared& setting) {
  const std::string text{text_schema};
  const std::string variable{variable_schema};
  std::string section = R"({"$ref":"#/definitions/route"})";
  if (setting.members != nullptr && setting.members != declared::route)
    section = section_schema(setting.members()).str();
  switch (setting.form) {
    case Form::text:
      break;
    case Form::words:
      return {text, list_schema(text)};
    case Form::flag:
      return {R"({"type":"boolean"})", pattern_schema("^(true|false|yes|no|on|off)$"), variable};
    case Form::number:
      return {R"({"type":"integer"})", pattern_schema("^[0-9]+$"), variable};
    case Form::duration:
      return {pattern_schema("^[0-9]+ ?([mM][sS]|[smhdSMHD])$"), R"({"enum":[0,"0"]})", variable};
    case Form::size:
      return {R"({"type":"integer"})", pattern_schema("^[0-9]+ ?([kmgKMG][iI]?)?[bB]?$"), variable};
    case Form::choice:
      return {choice_schema(setting.choices), variable};
    case Form::labels:
      return {R"({"type":["object","null"],"additionalProperties":{"type":"string"}})"};
    case Form::text_or_braced_name:
      return {text,
              R"({"type":"object","maxProperties":1,"additionalProperties":{"type":"null"}})"};
    case Form::section:
      return {section};
    case Form::choice_or_section:
      return {choice_schema(setting.choices), section, variable};
    case Form::section_or_list:
      return {section, list_schema(section)};
    case Form::list_of_sections:
      return {list_schema(section)};
  }
  return {text};
}

JsonObject section_schema(const Declarations& members) {
  JsonObject properties;
  for (const Declared& setting : members) {
    const std::vector<std::string> alternatives = alternatives_for(setting);
    // Under anyOf, an editor could only say that a whole section is wrong, and not where.
    properties.json(setting.name, JsonObject{}
                                      .text("description", without_links(setting.text))
                                      .json(alternatives.size() == 1 ? "allOf" : "anyOf",
                                            formats::json_array(alternatives))
                                      .str());
  }
  JsonObject schema;
  schema.json("type", R"(["object","null"])").flag("additionalProperties", false);
  return schema.json("properties", properties.str());
}

}  // namespace

std::string json_schema() {
  return section_schema(declared::top())
      .text("$schema", "http://json-schema.org/draft-07/schema#")
      .text("title", "onceguard config")
      .json("definitions",
            JsonObject{}.json("route", section_schema(declared::route()).str()).str())
      .str();
}

}  // namespace onceguard::config
