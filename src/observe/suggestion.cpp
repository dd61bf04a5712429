#include "observe/suggestion.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "formats/json_writer.hpp"
#include "http/path.hpp"

namespace onceguard::observe {
namespace {

using ByService = std::map<std::string_view, std::vector<const Suggestion*>>;

// A config file takes "${" for the start of a variable.
std::string config_string(std::string_view text) {
  std::string plain;
  for (const char c : text) plain += c == '{' && plain.ends_with('$') ? "${" : std::string(1, c);
  return formats::json_string(plain);
}

std::string match_of(const Suggestion& suggestion) {
  return concat({suggestion.method, " ", suggestion.path});
}

// JSON is YAML too, but a plain word reads better without its quotes.
std::string_view unquoted(std::string_view json) {
  const bool is_plain =
      json.size() > 2 && json.starts_with('"') &&
      json.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789", 1) == json.size() - 1;
  return is_plain ? json.substr(1, json.size() - 2) : json;
}

std::string comments_of(const Suggestion& suggestion, std::string_view indent) {
  std::string text;
  for (const std::string& note : suggestion.notes) append(text, {indent, "# ", note, "\n"});
  return text;
}

// Two spellings of one path are one endpoint to a route, so the second is left out.
std::vector<const Suggestion*> in_matching_order(const std::vector<const Suggestion*>& given) {
  struct Placed {
    const Suggestion* suggestion;
    http::PathPattern pattern;
  };
  std::vector<Placed> placed;
  for (const Suggestion* suggestion : given) {
    http::PathPattern pattern{suggestion->path, /*ignore_case=*/true};
    const auto wider = std::ranges::find_if(placed, [&](const Placed& earlier) {
      const Suggestion& other = *earlier.suggestion;
      return other.method == suggestion->method && earlier.pattern.covers(pattern) &&
             !(other.is_for_one_operation && other.path == suggestion->path);
    });
    const bool is_narrower = wider == placed.end() || !pattern.covers(wider->pattern);
    if (!is_narrower &&
        !(suggestion->is_for_one_operation && wider->suggestion->path == suggestion->path)) {
      continue;
    }
    placed.insert(wider, {suggestion, std::move(pattern)});
  }
  std::vector<const Suggestion*> ordered;
  ordered.reserve(placed.size());
  for (const Placed& one : placed) ordered.push_back(one.suggestion);
  return ordered;
}

// It always has the top level, whose name is empty.
ByService by_service(const Proposal& proposal) {
  ByService services{{"", {}}};
  for (const Suggestion& one : proposal.guarded) services[one.service].push_back(&one);
  for (auto& [name, suggestions] : services) suggestions = in_matching_order(suggestions);
  return services;
}

std::string routes_json(const std::vector<const Suggestion*>& suggestions) {
  std::vector<std::string> routes;
  for (const Suggestion* suggestion : suggestions) {
    if (suggestion->is_in_doubt) continue;
    for (const SuggestedRoute& route : suggestion->routes) {
      formats::JsonObject object;
      object.json("match", config_string(route.match));
      for (const auto& [name, value] : route.settings) object.json(name, value);
      routes.push_back(object.str());
    }
  }
  return formats::json_array(routes);
}

}  // namespace

SuggestedRoute& SuggestedRoute::set(std::string_view name, std::string_view text) {
  return set_json(name, config_string(text));
}

SuggestedRoute& SuggestedRoute::set(std::string_view name, const std::vector<std::string>& words) {
  std::string list;
  for (const std::string& word : words)
    append(list, {list.empty() ? "" : ", ", config_string(word)});
  return words.empty() ? *this : set_json(name, concat({"[", list, "]"}));
}

SuggestedRoute& SuggestedRoute::set_json(std::string_view name, std::string json) {
  settings.emplace_back(name, std::move(json));
  return *this;
}

SuggestedRoute& SuggestedRoute::only_when(std::string_view source, std::string_view value) {
  std::string condition = concat({R"({"source": )", config_string(source)});
  if (!value.empty()) append(condition, {R"(, "equals": )", config_string(value)});
  condition += '}';
  const auto earlier = std::ranges::find(settings, "when", &decltype(settings)::value_type::first);
  if (earlier == settings.end()) return set_json("when", concat({"[", condition, "]"}));
  earlier->second.insert(earlier->second.size() - 1, concat({", ", condition}));
  return *this;
}

SuggestedRoute& Suggestion::add_route(std::string_view mode) {
  routes.push_back({match_of(*this)});
  return routes.back().set("mode", mode);
}

std::string to_yaml(const Suggestion& suggestion, std::string_view indent) {
  std::string text = comments_of(suggestion, indent);
  for (const SuggestedRoute& route : suggestion.routes) {
    append(text,
           {indent, suggestion.is_in_doubt ? "# " : "", "- {match: ", config_string(route.match)});
    for (const auto& [name, value] : route.settings)
      append(text, {", ", name, ": ", unquoted(value)});
    text += "}\n";
  }
  return text;
}

std::string to_yaml(const Proposal& proposal) {
  std::string text;
  const ByService services = by_service(proposal);
  for (const auto& [service, suggestions] : services) {
    if (!service.empty()) {
      append(text, {"  - name: ", unquoted(config_string(service)), "\n    routes:\n"});
    } else if (!suggestions.empty() || services.size() == 1) {
      text += "routes:\n";
    }
    for (const Suggestion* suggestion : suggestions) {
      if (suggestion != suggestions.front()) text += '\n';
      text += to_yaml(*suggestion, service.empty() ? "  " : "      ");
    }
    if (service.empty() && services.size() > 1)
      text += "# Add these routes to your services.\nservices:\n";
  }
  if (!proposal.unguarded.empty()) text += "\nunguarded:\n";
  for (const Suggestion& one : proposal.unguarded)
    append(text, {comments_of(one, "  "), "  - ", config_string(match_of(one)), "\n"});
  return text;
}

std::string to_json(const Proposal& proposal) {
  const ByService all = by_service(proposal);
  formats::JsonObject config;
  if (!all.at("").empty() || all.size() == 1) config.json("routes", routes_json(all.at("")));
  std::vector<std::string> services;
  for (const auto& [name, suggestions] : all) {
    if (name.empty()) continue;
    services.push_back(
        formats::JsonObject{}.text("name", name).json("routes", routes_json(suggestions)).str());
  }
  if (!services.empty()) config.json("services", formats::json_array(services));
  std::vector<std::string> unguarded;
  unguarded.reserve(proposal.unguarded.size());
  for (const Suggestion& one : proposal.unguarded)
    unguarded.push_back(config_string(match_of(one)));
  if (!unguarded.empty()) config.json("unguarded", formats::json_array(unguarded));
  return config.str();
}

}  // namespace onceguard::observe
