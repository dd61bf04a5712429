#include "openapi/document.hpp"

#include <algorithm>
#include <array>

#include "base/percent.hpp"
#include "base/text.hpp"
#include "config/config.hpp"
#include "config/tree.hpp"
#include "formats/json_writer.hpp"
#include "formats/source.hpp"
#include "formats/text_file.hpp"
#include "http/path.hpp"
#include "http/syntax.hpp"
#include "observe/names.hpp"

namespace onceguard::openapi {
namespace {

using config::Tree;

constexpr std::array<std::string_view, 8> method_names{"GET",  "PUT",   "POST",    "DELETE",
                                                       "HEAD", "PATCH", "OPTIONS", "TRACE"};

// A null value stands for an absent one.
const Tree& member_of(const Tree& tree, std::string_view name) {
  static const Tree absent;
  const Tree* found = tree.member(name);
  return found != nullptr ? *found : absent;
}

// The text shows the format, since a download of /v3/api-docs has no extension.
Tree parse_document(const std::string& file) {
  constexpr config::TreeLimits limits{.depth = 128, .values = 2'000'000};
  try {
    const std::string bytes = formats::read_file(file);
    const std::string_view text = formats::checked_text(bytes);
    const std::string_view start = trim_lines(text);
    if (start.empty()) throw std::invalid_argument("1: is empty");
    if (start.starts_with('<')) {
      throw std::invalid_argument(
          "1: is a web page, and no OpenAPI document; save /v3/api-docs of springdoc, or "
          "/openapi.json of FastAPI");
    }
    return start.starts_with('{') ? config::parse_json_config(text, limits)
                                  : config::parse_yaml_config(text, limits);
  } catch (const std::invalid_argument& error) {
    throw config::ConfigError{concat({file, ":", error.what()})};
  } catch (const std::runtime_error& error) {
    throw config::ConfigError{error.what()};
  }
}

// Empty if it is an OpenAPI 3 document.
std::string why_not_openapi(const Tree& root) {
  if (root.member("swagger") != nullptr)
    return "is Swagger 2.0; convert it to OpenAPI 3, as swagger2openapi does";
  if (root.kind == Tree::Kind::string && root.text.starts_with("eyJ"))
    return "is in base64, as springdoc sends it when its byte array converter is missing; decode "
           "it";
  const std::string& version = member_of(root, "openapi").text;
  if (version.empty() && (root.member("routes") != nullptr || root.member("upstream") != nullptr))
    return "is a config of onceguard, and no OpenAPI document";
  if (version.empty())
    return "has no `openapi` version, so it is no OpenAPI document; is it an error that was saved?";
  if (!version.starts_with("3.")) return "is not of OpenAPI 3.0 or 3.1";
  const Tree& paths = member_of(root, "paths");
  return paths.kind == Tree::Kind::object && !paths.children.empty() ? "" : "has no `paths`";
}

// A route takes one parameter in a segment, and only a token as its name.
std::string segment_for_match(std::string_view segment, std::size_t position) {
  const std::size_t open = segment.find('{');
  const std::size_t close = segment.rfind('}');
  if (open == segment.npos || close == segment.npos || close < open) return std::string{segment};
  const std::string_view name = segment.substr(open + 1, close - open - 1);
  if (name.starts_with('*')) return "**";
  const std::string numbered = concat({"id", std::to_string(position)});
  return concat({segment.substr(0, open + 1), http::is_http_token(name) ? name : numbered,
                 segment.substr(close)});
}

std::string path_for_match(std::string_view path) {
  std::string match;
  std::size_t position = 0;
  for (path = path.substr(0, path.find_first_of("?#")); !path.empty();) {
    const std::string_view segment = take_until(path, '/');
    if (segment.empty()) continue;
    match += '/';
    for (const char c : segment_for_match(segment, ++position))
      match += c == ' ' ? "%20" : std::string(1, c);
  }
  return match.empty() ? "/" : match;
}

// The path of the first server's URL, with the defaults of its variables.
std::string base_path_of(const Tree& servers) {
  const Tree& server = servers.children.front();
  std::string url = member_of(server, "url").text;
  for (const Tree& variable : member_of(server, "variables").children) {
    const std::string mark = concat({"{", variable.name, "}"});
    if (const std::size_t at = url.find(mark); at != url.npos)
      url.replace(at, mark.size(), member_of(variable, "default").text);
  }
  return http::resolve_path("/", url);
}

class Reader {
 public:
  Reader(const std::string& file, const std::optional<std::string>& base_path)
      : file_(file), root_(parse_document(file)), base_path_(base_path) {}

  std::vector<Operation> read() const {
    if (const std::string cause = why_not_openapi(root_); !cause.empty())
      throw config::ConfigError{concat({file_, ": ", cause})};
    std::vector<Operation> operations;
    for (const Tree& named : member_of(root_, "paths").children) {
      if (named.name.starts_with("x-")) continue;
      const Tree& item = resolved(named);
      // Its operations would go unchecked.
      if (item.member("$ref") != nullptr)
        fail(item, "this $ref leads out of the file, or nowhere; bundle the document first");
      for (const Tree& child : item.children) {
        const auto* method = std::ranges::find_if(
            method_names, [&](std::string_view name) { return iequals(name, child.name); });
        if (method != method_names.end())
          operations.push_back(read_operation(*method, named.name, item, child));
      }
    }
    return operations;
  }

 private:
  std::string place_of(const Tree& tree) const {
    return concat({file_, ":", std::to_string(tree.line)});
  }

  [[noreturn]] void fail(const Tree& at, std::string_view cause) const {
    throw config::ConfigError{concat({place_of(at), ": ", cause})};
  }

  // What a $ref leads to. One that cannot be followed stays as it is.
  const Tree& resolved(const Tree& tree) const {
    constexpr int longest_chain = 16;
    const Tree* at = &tree;
    for (int step = 0; step < longest_chain && at->string("$ref").starts_with("#/"); ++step) {
      const auto pointer = percent_decode(at->string("$ref").substr(1));
      if (!pointer) break;
      const Tree* target = &root_;
      try {
        for (const std::string& name : formats::parse_source(concat({"json:", *pointer})).pointer)
          target = &member_of(*target, name);
      } catch (const std::invalid_argument&) {
        break;
      }
      if (target->kind == Tree::Kind::null) break;
      at = target;
    }
    return *at;
  }

  std::string base_path_for(const Tree& item, const Tree& operation) const {
    if (base_path_) return *base_path_;
    for (const Tree* holder : {&operation, &item, &root_}) {
      const Tree& servers = member_of(*holder, "servers");
      if (!servers.children.empty()) return base_path_of(servers);
    }
    return {};
  }

  Operation read_operation(std::string_view method, std::string_view path, const Tree& item,
                           const Tree& tree) const {
    Operation operation{std::string{method},
                        path_for_match(concat({base_path_for(item, tree), "/", path})),
                        place_of(tree)};
    try {
      const http::PathPattern checked{operation.path, /*ignore_case=*/true};
    } catch (const std::invalid_argument& error) {
      fail(tree, concat({"no route can match ", formats::json_string(path), ": ", error.what()}));
    }
    // Not by its body, since springdoc shows a form's object as a parameter of the query.
    operation.is_form = answers_with_page(tree);
    operation.creates = member_of(tree, "responses").member("201") != nullptr;
    for (const Tree* holder : {&item, &tree}) {
      for (const Tree& parameter : member_of(*holder, "parameters").children)
        read_parameter(resolved(parameter), operation);
    }
    for (const Tree& content :
         member_of(resolved(member_of(tree, "requestBody")), "content").children) {
      const bool is_form = content.name.find("form") != std::string::npos;
      if (is_form || content.name.find("json") != std::string::npos)
        read_schema(member_of(content, "schema"), is_form ? "form:" : "json:/", operation);
    }
    return operation;
  }

  bool answers_with_page(const Tree& operation) const {
    return std::ranges::any_of(member_of(operation, "responses").children, [&](const Tree& answer) {
      return answer.name == "302" || answer.name == "303" ||
             member_of(resolved(answer), "content").member("text/html") != nullptr;
    });
  }

  static void read_parameter(const Tree& parameter, Operation& operation) {
    const std::string_view name = parameter.string("name");
    const bool is_required = iequals(member_of(parameter, "required").text, "true");
    if (parameter.string("in") == "query")
      return read_field("query:", name, is_required, operation);
    if (parameter.string("in") != "header" || !http::is_http_token(name) ||
        (!observe::is_key_header(name) && !observe::is_event_header(name))) {
      return;
    }
    operation.key_source = concat({"header:", name});
    operation.needs_key = is_required;
  }

  void read_schema(const Tree& reference, std::string_view kind, Operation& operation,
                   int depth = 0) const {
    constexpr int deepest = 3;
    const Tree& schema = resolved(reference);
    const std::vector<Tree>& required = member_of(schema, "required").children;
    for (const Tree& property : member_of(schema, "properties").children) {
      read_field(kind, property.name, std::ranges::count(required, property.name, &Tree::text) > 0,
                 operation);
    }
    if (depth == deepest) return;
    for (const Tree& part : member_of(schema, "allOf").children)
      read_schema(part, kind, operation, depth + 1);
  }

  static void read_field(std::string_view kind, std::string_view name, bool is_required,
                         Operation& operation) {
    using observe::FieldRole;
    constexpr std::string_view any_time = "2000-01-01T00:00:00Z";
    if (!observe::is_word(name)) return;
    const FieldRole role = observe::role_of_field({}, name, any_time);
    std::string source = concat({kind, name});
    if (role == FieldRole::key && operation.key_source.empty()) {
      operation.key_source = std::move(source);
      operation.needs_key = is_required;
    } else if (observe::is_of_sending(role) &&
               std::ranges::count(operation.volatile_fields, source) == 0) {
      operation.volatile_fields.push_back(std::move(source));
    }
  }

  const std::string& file_;
  const Tree root_;
  const std::optional<std::string>& base_path_;
};

}  // namespace

std::vector<Operation> read_operations(const std::string& file,
                                       const std::optional<std::string>& base_path) {
  return Reader{file, base_path}.read();
}

}  // namespace onceguard::openapi
