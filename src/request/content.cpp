#include "request/content.hpp"

#include <algorithm>

#include "request/form.hpp"
#include "request/json.hpp"
#include "request/recipe.hpp"
#include "request/scratch.hpp"

namespace onceguard::request {
namespace {

using State = Found::State;

thread_local std::string thread_json;

bool ignores(const Route& route, Source::Kind kind, std::string_view name) {
  return std::any_of(route.ignore.begin(), route.ignore.end(), [&](const Source& source) {
    return source.kind == kind && source.name == name;
  });
}

std::string pointer_step(std::string_view name) {
  std::string step;
  for (const char c : name) {
    if (c == '~' || c == '/') {
      step += c == '~' ? "~0" : "~1";
    } else {
      step += c;
    }
  }
  return step;
}

void add_path(Recipe& recipe, Reading& reading) {
  const Route& route = reading.route();
  std::vector<std::string> left_out;
  for (const Source& source : route.ignore) {
    if (source.kind == Source::Kind::path) left_out.push_back(source.name);
  }
  std::string_view path = reading.path();
  std::string respelled;
  if ((!left_out.empty() || route.path.ignores_case()) && route.path.matches(path)) {
    respelled = route.path.respell(path, left_out);
    path = respelled;
  }
  recipe.add_field(path).list({"path"}, path);
}

// False, with nothing added, if the text is malformed.
bool add_fields(Recipe& recipe, const Route& route, Source::Kind kind, std::string_view encoded) {
  const SortedFields fields{encoded};
  if (!fields.well_formed()) return false;
  recipe.add("f");
  for (const SortedFields::Field& field : fields) {
    const std::string_view name = fields.name_of(field);
    if (ignores(route, kind, name)) continue;
    recipe.add("=").add_field(name).add_field(fields.value_of(field));
    recipe.list({kind == Source::Kind::query ? "query:" : "form:", name}, fields.value_of(field));
  }
  return true;
}

void add_parts(Recipe& recipe, const Route& route, std::vector<Part>& parts) {
  std::stable_sort(parts.begin(), parts.end(),
                   [](const Part& a, const Part& b) { return a.name < b.name; });
  recipe.add("m");
  for (const Part& part : parts) {
    if (ignores(route, Source::Kind::form, part.name)) continue;
    recipe.add(part.file_name ? "@" : "=").add_field(part.name);
    if (part.file_name) {
      recipe.add_field(*part.file_name);
      recipe.list({"form:", part.name, " (file name)"}, *part.file_name);
    }
    recipe.add_field(part.bytes).list({"form:", part.name}, part.bytes);
  }
}

// Adds nothing unless the body is valid.
JsonStatus add_json(Recipe& recipe, const Reading& reading, bool any_charset) {
  const JsonOptions options{reading.rules().limits.json_depth, any_charset};
  std::vector<std::pair<std::string, std::string>> members;
  JsonMemberCallback on_member;
  if (recipe.lists()) {
    on_member = [&](std::string_view name, std::string_view value) {
      members.emplace_back(pointer_step(name), value);
    };
  }
  const Scratch canonical{thread_json};
  const JsonStatus status = append_canonical_json(*canonical, reading.request().body, options,
                                                  reading.route().ignore, on_member);
  if (status != JsonStatus::valid) return status;
  recipe.add("j").add(*canonical);
  if (members.empty()) recipe.list({"body (JSON)"}, *canonical);
  for (const auto& [step, value] : members) recipe.list({"json:/", step}, value);
  return status;
}

State add_body(Recipe& recipe, Reading& reading) {
  const std::string_view body = reading.request().body;
  const BodyType type = reading.body_type();
  if (type.kind == BodyType::Kind::json) {
    const JsonStatus status = add_json(recipe, reading, type.foreign_charset);
    if (status == JsonStatus::valid) return State::present;
    if (status == JsonStatus::too_deep) return State::too_deep;
  } else if (type.kind == BodyType::Kind::form) {
    if (add_fields(recipe, reading.route(), Source::Kind::form, body)) {
      recipe.list({"body type"}, "form");
      return State::present;
    }
  } else if (type.kind == BodyType::Kind::multipart) {
    Multipart& multipart = reading.multipart();
    if (multipart.status == MultipartStatus::too_many_parts) return State::too_many_parts;
    if (multipart.status == MultipartStatus::valid) {
      add_parts(recipe, reading.route(), multipart.parts);
      recipe.list({"body type"}, "multipart");
      return State::present;
    }
  }
  recipe.add("b").add(body).list({"body (bytes)"}, body);
  return State::present;
}

}  // namespace

Fingerprint fingerprint_content(Reading& reading, std::vector<Ingredient>* ingredients) {
  Recipe recipe{Ingredient::Role::content, ingredients};
  const std::string method = to_lower(reading.request().method);
  recipe.add_field(method).list({"method"}, method);
  add_path(recipe, reading);
  if (!add_fields(recipe, reading.route(), Source::Kind::query, reading.query())) {
    recipe.add("b").add_field(reading.query()).list({"query (bytes)"}, reading.query());
  }
  const State state = add_body(recipe, reading);
  if (ingredients != nullptr) {
    for (const Source& source : reading.route().ignore) {
      ingredients->push_back({Ingredient::Role::ignored, to_string(source), {}});
    }
  }
  return {state, recipe.finish()};
}

}  // namespace onceguard::request
