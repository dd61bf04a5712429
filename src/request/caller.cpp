#include "request/caller.hpp"

#include "request/recipe.hpp"

namespace onceguard::request {
namespace {

using State = Found::State;

// Each value follows a tag, so that equal text in another place is another caller.
namespace tag {
constexpr std::string_view authorization = "a";
constexpr std::string_view api_key = "k";
constexpr std::string_view cookie = "c";
constexpr std::string_view address = "i";
constexpr std::string_view user_agent = "u";
constexpr std::string_view source = "s";
constexpr std::string_view further_value = "+";
constexpr std::string_view absent_source = "-";
}  // namespace tag

// An empty header identifies nobody.
bool add_headers(Recipe& recipe, http::Headers headers, std::string_view name,
                 std::string_view tag) {
  bool any = false;
  for (const http::Header& header : headers) {
    if (!iequals(header.name, name)) continue;
    const std::string_view value = trim(header.value);
    if (value.empty()) continue;
    recipe.add(tag).add_field(value).list({"header:", name}, value);
    any = true;
  }
  return any;
}

// False if the request has no credentials.
bool add_automatic(Recipe& recipe, const Reading& reading) {
  const http::Headers headers = reading.request().headers;
  const bool authorized = add_headers(recipe, headers, "Authorization", tag::authorization);
  const bool has_api_key = add_headers(recipe, headers, "X-API-Key", tag::api_key);
  if (authorized || add_headers(recipe, headers, "Cookie", tag::cookie) || has_api_key) return true;

  const std::string address = client_address(reading.request(), reading.rules().trusted_proxies);
  recipe.add(tag::address).add_field(address).list({"ip"}, address);
  add_headers(recipe, headers, "User-Agent", tag::user_agent);
  return false;
}

// Browsers rightly send two cookies of one name when their paths differ, so all of them count.
void add_repeated_cookie(Recipe& recipe, const Reading& reading, const Source& source) {
  std::string_view next_tag = tag::source;
  for (const std::string_view value : reading.cookies(source.name)) {
    recipe.add(next_tag).add_field(value).list({"cookie:", source.name}, value);
    next_tag = tag::further_value;
  }
}

}  // namespace

Caller identify_caller(const CallerRule& rule, Reading& reading,
                       std::vector<Ingredient>* ingredients) {
  if (rule.kind == CallerRule::Kind::none) return {};
  Recipe recipe{Ingredient::Role::caller, ingredients};
  bool automatic = rule.kind == CallerRule::Kind::automatic;
  for (const Source& source : rule.sources) {
    const Found found = reading.find(source);
    if (found.state == State::present && !found.text.empty()) {
      recipe.add(tag::source).add_field(found.text);
      if (recipe.lists()) recipe.list({to_string(source)}, found.text);
    } else if (found.state == State::present || found.state == State::missing) {
      recipe.add(tag::absent_source);
      automatic = true;
    } else if (source.kind == Source::Kind::cookie) {
      add_repeated_cookie(recipe, reading, source);
    } else {
      return {std::nullopt, false, &source, found.state};
    }
  }
  const bool anonymous = automatic && !add_automatic(recipe, reading);
  return {recipe.finish(), anonymous};
}

std::optional<Digest> caller_with_values(const CallerRule& rule,
                                         std::span<const std::string> values) {
  if (rule.kind == CallerRule::Kind::none) return std::nullopt;
  Recipe recipe{Ingredient::Role::caller, nullptr};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (rule.kind == CallerRule::Kind::sources) {
      recipe.add(tag::source).add_field(values[i]);
    } else if (!values[i].empty()) {
      recipe.add(i == 0 ? tag::authorization : tag::api_key).add_field(values[i]);
    }
  }
  return recipe.finish();
}

}  // namespace onceguard::request
