#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Routes that are proposed to the user, and their text in a config file.
namespace onceguard::observe {

struct SuggestedRoute {
  std::string match;
  // Each name with its value, as JSON.
  std::vector<std::pair<std::string_view, std::string>> settings;

  SuggestedRoute& set(std::string_view name, std::string_view text);
  // Does nothing if there are no words.
  SuggestedRoute& set(std::string_view name, const std::vector<std::string>& words);
  SuggestedRoute& set_json(std::string_view name, std::string json);
  // Takes only the requests in which the source has that value or, without one, any.
  SuggestedRoute& only_when(std::string_view source, std::string_view value = {});
};

struct Suggestion {
  // Empty at the top level.
  std::string service;
  std::string method;
  // A valid http::PathPattern.
  std::string path;
  // Its routes take only the calls of one tool or RPC method.
  bool is_for_one_operation = false;
  // The evidence, in lines without any text of a request's.
  std::vector<std::string> notes;
  std::vector<SuggestedRoute> routes;
  // The routes are shown as a comment, for the user to decide.
  bool is_in_doubt = false;

  SuggestedRoute& add_route(std::string_view mode);
};

struct Proposal {
  std::vector<Suggestion> guarded;
  // Their `routes` are empty.
  std::vector<Suggestion> unguarded;
};

// As items of `routes:`, with the notes as comments.
std::string to_yaml(const Suggestion& suggestion, std::string_view indent = "  ");

// Both keep the order, except that no route comes after one which would take its requests.
std::string to_yaml(const Proposal& proposal);
std::string to_json(const Proposal& proposal);

}  // namespace onceguard::observe
