#include "policy/builders.hpp"

#include <type_traits>

#include "base/text.hpp"
#include "formats/text_file.hpp"
#include "http/syntax.hpp"
#include "policy/grpc_methods.hpp"
#include "policy/route_parts.hpp"

namespace onceguard::policy {
namespace {

bool is_only(const Words& words, std::string_view word) {
  return words.size() == 1 && iequals(trim(words.front()), word);
}

class RouteBuilder {
 public:
  RouteBuilder(const RulesSpec& rules, RouteSpec own, std::optional<std::size_t> index)
      : rules_(rules),
        spec_(std::move(own)),
        index_(index),
        blame_{index, index ? "" : "defaults.", spec_.service} {}

  Route build(const Rules& built) {
    resolve_settings();
    set_match();
    set_name(built.service(spec_.service));
    set_schema();
    set_key();
    set_tools();
    set_verdicts();
    set_recovery();
    set_profile();
    set_message(built.messages);
    set_rate_limit();
    return std::move(route_);
  }

 private:
  [[noreturn]] void fail(std::string_view setting, std::string cause) const {
    blame_.fail(setting, std::move(cause));
  }

  // The setting's value, or an empty one.
  template <class T>
  static T get(const std::optional<T>& setting) {
    return setting.value_or(T{});
  }

  void resolve_settings() {
    const RouteSpec& defaults = rules_.defaults_of(spec_.service);
    if (!spec_.mode) spec_.mode = defaults.mode ? defaults.mode : rules_.defaults.mode;
    if (!spec_.mode)
      fail("mode", "must be given: debounce, replay, business, token, form, webhook or mcp");
    const Mode mode = get(spec_.mode);
    inherit(spec_, mode, defaults);
    inherit(spec_, mode, rules_.defaults);
    route_.ignore_case_is_given = spec_.ignore_case.has_value();
    route_.release_on_is_given = spec_.release_on.has_value();
    hold_is_given_ = spec_.hold_for.has_value();
    apply_defaults(spec_, mode);
    for_each_route_setting(
        [&](const auto& setting, auto member) { check_bounds(setting, spec_.*member); });
    static_cast<PlainSettings&>(route_) = plain_settings_of(spec_);
    route_.terms = {.lease = get(spec_.lease),
                    .window = get(spec_.window),
                    .hold_for = get(spec_.hold_for),
                    .wait = get(spec_.wait)};
  }

  template <class T>
  void check_bounds(const Declaration<T>& setting, const std::optional<T>& value) const {
    if constexpr (has_bounds<T>) {
      if (!value) return;
      if (setting.least && *value < *setting.least)
        fail(setting.name, "must be at least " + format_amount(*setting.least));
      if (setting.most && *value > *setting.most)
        fail(setting.name, "must be at most " + format_amount(*setting.most));
      if constexpr (std::is_same_v<T, Duration>) blame_.check_duration(setting.name, *value, {});
    }
  }

  void set_match() {
    const std::string text = get(spec_.match);
    const std::string_view match = trim(text);
    const std::size_t slash = match.find('/');
    if (slash == std::string_view::npos ||
        (slash > 0 && !trim(match.substr(slash - 1, 1)).empty()) ||
        match.find_first_of(" \t", slash) != std::string_view::npos) {
      fail("match", "must be methods and a path, as in \"POST,PUT /orders/{id}\"");
    }
    if (match.find(",/") != std::string_view::npos) {
      fail("match", "takes one path; give each its own route, and one `name` to share keys");
    }
    if (match.find("\u00A0") != std::string_view::npos) fail("match", "holds a no-break space");
    set_methods(trim(match.substr(0, slash)));
    route_.path = blame_.on(
        "match", [&] { return http::PathPattern(match.substr(slash), get(spec_.ignore_case)); });
    for (const std::string& name : route_.if_header) {
      if (!http::is_http_token(name))
        fail("if_header", concat({"\"", name, "\" is no header name"}));
    }

    for (const std::string& method : route_.methods) {
      append(route_.name, {route_.name.empty() ? "" : ",", method});
    }
    append(route_.name, {route_.methods.empty() ? "* " : " ", match.substr(slash)});
  }

  void set_methods(std::string_view list) {
    if (list == "*") return;
    if (list.empty()) list = "POST,PUT,PATCH,DELETE";
    while (!list.empty()) {
      std::string method{trim(take_until(list, ','))};
      for (char& c : method) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
      if (!is_known_method(method)) {
        fail("match", concat({"\"", method, "\" is no HTTP method; put commas between methods"}));
      }
      route_.methods.push_back(std::move(method));
    }
  }

  // A misspelt method would leave its route unguarded without a sign.
  static bool is_known_method(std::string_view method) {
    constexpr std::string_view known =
        " GET HEAD POST PUT PATCH DELETE OPTIONS QUERY SEARCH REPORT MERGE PURGE LINK UNLINK COPY "
        "MOVE LOCK UNLOCK MKCOL PROPFIND PROPPATCH ";
    return http::is_http_token(method) && known.find(concat({" ", method, " "})) != known.npos;
  }

  void set_name(const Service* service) {
    if (spec_.name) {
      if (spec_.name->empty()) fail("name", "must not be empty");
      route_.name = *spec_.name;
    }
    route_.service = spec_.service;
    if (service != nullptr) {
      if (index_ && !route_.path.reaches_below(service->paths))
        fail("match", "never applies: a service's routes match the whole path, prefix included");
      route_.name = service->qualified(route_.name);
    }
    route_.key_space = core::KeySpace{rules_.namespace_name, route_.name};
  }

  void set_schema() {
    route_.grpc_schema = get(spec_.grpc).descriptors;
    if (!index_ || !route_.grpc_schema) return;
    if (!matches_a_method(route_)) {
      // Descriptors under `defaults` are meant for those routes that are gRPC methods.
      if (rules_.routes[*index_].grpc) fail("match", "is no method in `grpc.descriptors`");
      route_.grpc_schema = nullptr;
    }
  }

  // Checks that the route can have the source, and notes what it takes to read it.
  void use(std::string_view setting, const formats::Source& source) {
    using Kind = formats::Source::Kind;
    if (index_ && source.kind == Kind::path && !route_.path.has_parameter(source.name)) {
      fail(setting, concat({"`match` has no {", source.name, "}"}));
    }
    if (index_ && source.kind == Kind::proto) check_proto_source(blame_, setting, route_, source);
    route_.needs_jwt |= source.kind == Kind::jwt;
    route_.needs_auth |= source.kind == Kind::auth;
    if (route_.needs_jwt && !rules_.jwt) fail(setting, "a jwt: source needs the `jwt` settings");
    if (route_.needs_auth && !rules_.auth)
      fail(setting, "an auth: source needs the `auth` settings");
  }

  formats::Sources sources_of(std::string_view setting, const Words& words) {
    formats::Sources sources;
    for (const std::string& word : words)
      use(setting, sources.emplace_back(build_source(blame_, setting, word)));
    return sources;
  }

  std::vector<Condition> conditions_of(std::string_view setting, const Conditions& specs) {
    std::vector<Condition> conditions;
    for (const ConditionSpec& spec : specs)
      use(setting, conditions.emplace_back(build_condition(blame_, setting, spec)).source);
    return conditions;
  }

  CallerRule caller_of(std::string_view setting, const Words& words) {
    if (is_only(words, "auto")) return {CallerRule::Kind::automatic, {}};
    if (is_only(words, "none")) return {CallerRule::Kind::none, {}};
    if (words.empty()) fail(setting, "must be auto, none or at least one source");
    return {CallerRule::Kind::sources, sources_of(setting, words)};
  }

  void set_key() {
    const Words key = get(spec_.key);
    if (key.empty()) fail("key", "must be given, as in json:/orderNo");
    if (!is_only(key, "content")) route_.key = sources_of("key", key);
    route_.caller = caller_of("caller", get(spec_.caller));
    route_.caller.is_required = get(spec_.caller_required);
    route_.tries_jwt = rules_.jwt && route_.caller.includes_auto();
    route_.ignore = sources_of("ignore", get(spec_.ignore));
    if (route_.mode == Mode::form)
      route_.ignore.push_back({formats::Source::Kind::query, std::string{guest_cookie_mark}});
    route_.when = conditions_of("when", get(spec_.when));
    if (route_.mode != Mode::token) return;

    if (route_.keys_by_content()) fail("key", "in token mode it says where the token is sent");
    for (const formats::Source& source : route_.caller.sources) {
      if (source.in_body() || source.kind == formats::Source::Kind::path) {
        fail("caller", concat({"the request that fetches a token has no ", to_string(source)}));
      }
    }
  }

  void set_tools() {
    if (route_.mode != Mode::mcp) {
      if (spec_.tools) fail("tools", "needs `mode: mcp`");
      return;
    }
    if (route_.tools.empty())
      fail("tools", R"(must name the tools that have effects, as in [charge, "send_*"])");
    for (const std::string& tool : route_.tools) {
      if (tool.empty() || tool.find_first_of(", ") != std::string::npos)
        fail("tools", concat({"\"", tool, "\" is no tool's name; write several as [a, b]"}));
    }
    // Such a source would never be found, and retries would then run.
    const auto check_pointers = [&](std::string_view setting, const formats::Sources& sources) {
      for (const formats::Source& source : sources) {
        if (source.kind == formats::Source::Kind::json && source.name != "/id" &&
            !source.name.starts_with("/params/")) {
          fail(setting, concat({"an argument of a tool is json:/params/arguments", source.name}));
        }
      }
    };
    if (index_ && rules_.routes[*index_].key) check_pointers("key", route_.key);
    if (index_ && rules_.routes[*index_].ignore) check_pointers("ignore", route_.ignore);
    // Each tool has keys of its own, as each route has.
    const formats::Source tool = formats::parse_source("mcp:tool");
    if (!route_.keys_by_content() && std::ranges::count(route_.key, tool) == 0)
      route_.key.insert(route_.key.begin(), tool);
    route_.profile = Profile::jsonrpc;

    core::Terms& keyless = route_.keyless_terms = route_.terms;
    keyless.window = std::min(keyless.window, get(spec_.keyless_window));
    // The hold stops every call with the same arguments, and the model has no key to change.
    if (!hold_is_given_)
      keyless.hold_for = std::max<Duration>(keyless.window, std::chrono::hours{1});
  }

  void set_verdicts() {
    route_.release_on = statuses_of("release_on", get(spec_.release_on));
    route_.hold_on = statuses_of("hold_on", get(spec_.hold_on));
    route_.is_in_process = spec_.is_in_process;

    route_.failure = conditions_of("failure", get(spec_.failure));
    if (const auto& success = spec_.success)
      use("success", route_.success.emplace(build_condition(blame_, "success", *success)).source);
  }

  void set_profile() {
    if (route_.profile == Profile::ruoyi && !route_.success) {
      // Some editions succeed with 200, and others with 0.
      route_.success = Condition{formats::parse_source("json:/code"), {"200", "0"}};
      route_.wraps_server_errors = true;
    } else if (route_.profile == Profile::jsonrpc && route_.mode != Mode::mcp) {
      route_.ignore.push_back(formats::parse_source("json:/id"));
    } else if (route_.profile == Profile::envelope) {
      route_.envelope = build_envelope(blame_, get(spec_.envelope));
    }
    if (const auto& page = spec_.error_page) {
      route_.error_page = blame_.on("error_page", [&] {
        return Template{*page, std::string{html_media_type}};
      });
    }
  }

  StatusSet statuses_of(std::string_view setting, const Words& words) const {
    StatusSet set;
    for (const std::string_view word : words) {
      const bool may_be_one = word.size() == 3 && word[0] >= '2' && word[0] <= '5';
      if (may_be_one && iequals(word.substr(1), "xx")) {
        set.classes.set(static_cast<std::size_t>(word[0] - '0'));
      } else if (const auto status = parse_integer<int>(word); may_be_one && status) {
        set.statuses.push_back(*status);
      } else {
        fail(setting, concat({"\"", word, "\" is no status like 503 or class like 4xx"}));
      }
    }
    return set;
  }

  void set_recovery() {
    const core::Labels labels = get(spec_.labels);
    if (auto cause = core::check_label_names(labels)) fail("labels", std::move(*cause));
    for (const auto& [name, source] : labels) {
      route_.labels.push_back({name, sources_of(concat({"labels.", name}), {source}).front()});
    }
    // The defaults may leave `ask` to each route.
    if (route_.on_unknown != core::OnUnknown::ask || !index_) return;
    route_.ask = spec_.ask;
    if (!route_.ask)
      fail("on_unknown",
           "ask needs the service's address, as in `ask: {url: http://127.0.0.1:9000/outcome}`");
    route_.ask_scope = route_.key_space.ask_scope(core::KeySpace::Asked::service_of_route);
    route_.ask_address =
        Hasher{}.add_field(route_.ask->url.authority).add(route_.ask->url.target).finish();
  }

  void set_message(const Messages& messages) {
    const std::string text = get(spec_.message);
    if (text.empty()) fail("message", "must not be empty");
    if (!formats::is_utf8(text)) fail("message", "is not UTF-8");
    route_.message_is_name = text.starts_with('{') && text.find('}') == text.size() - 1;
    route_.message = route_.message_is_name ? text.substr(1, text.size() - 2) : text;
    if (route_.message_is_name && !messages.has(route_.message)) {
      fail("message", concat({"no message file has \"", route_.message, "\""}));
    }
  }

  void set_rate_limit() {
    if (const auto& limit = spec_.rate_limit) {
      if (limit->count < 1) fail("rate_limit.count", "must be at least 1");
      blame_.check_duration("rate_limit.per", limit->per, Duration{1});
      route_.rate_limit =
          RateLimit{limit->count, limit->per, caller_of("rate_limit.by", limit->by)};
    }
  }

  const RulesSpec& rules_;
  // The route's own settings, to which resolve_settings() adds the inherited ones and defaults.
  RouteSpec spec_;
  // Unset while the defaults are checked.
  std::optional<std::size_t> index_;
  Blame blame_;
  bool hold_is_given_ = false;
  Route route_;
};

}  // namespace

Route build_route(const RulesSpec& spec, std::size_t index, const Rules& rules) {
  return RouteBuilder{spec, spec.routes[index], index}.build(rules);
}

void check_defaults(const RulesSpec& spec, std::size_t service, const Rules& rules) {
  const RouteSpec& defaults = spec.defaults_of(service);
  const Blame blame{std::nullopt, "defaults.", service};
  for_each_route_setting([&](const auto& setting, auto member) {
    if (defaults.*member && setting.inherited == Inherited::never)
      blame.fail(setting.name, "belongs to one route, so it cannot have a default");
  });
  const RouteSpec plainest{.match = "/", .mode = Mode::debounce, .service = service};
  RouteBuilder{spec, plainest, std::nullopt}.build(rules);
}

}  // namespace onceguard::policy
