#include "config/config.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "base/text.hpp"
#include "support/process.hpp"

namespace onceguard::config {
namespace {

using namespace std::chrono_literals;
using policy::Mode;
using policy::Route;

class ConfigTest : public testing::Test {
 protected:
  Config load_whole(std::string_view text) {
    std::ofstream{path_, std::ios::binary} << text;
    return load_file(path_);
  }

  // The text starts on line 2.
  Config load(std::string_view text) {
    return load_whole(concat({"upstream: http://app\n", text}));
  }

  // What follows "<file>:".
  std::string error_in(std::string_view text, bool whole = false) {
    try {
      whole ? load_whole(text) : load(text);
    } catch (const ConfigError& error) {
      return std::string{error.what()}.substr(path_.size() + 1);
    }
    return "no error";
  }

  test::TempDir folder_;
  std::string path_ = folder_ / "c.yaml";
};

TEST_F(ConfigTest, DefaultsChangeNeitherTheCallerNorTheWindowOfAWebhook) {
  const Config config = load(R"(defaults: {mode: webhook, caller: ip, window: 5s, hold_for: 2d}
routes:
  - {match: /a, key: ip}
  - {match: /b, key: ip, caller: host, window: 3d})");
  const std::vector<Route>& routes = config.rules->routes;
  EXPECT_EQ(routes[0].caller.kind, policy::CallerRule::Kind::none);
  EXPECT_EQ(format_duration(routes[0].terms.window), "30d");
  EXPECT_EQ(format_duration(routes[0].terms.hold_for), "2d");
  EXPECT_EQ(routes[1].caller.kind, policy::CallerRule::Kind::sources);
  EXPECT_EQ(format_duration(routes[1].terms.window), "3d");
}

TEST_F(ConfigTest, EachModeIsAPreset) {
  const Config config = load(R"(routes:
  - {match: /a, mode: debounce}
  - {match: /b, mode: replay}
  - {match: /c, mode: business, key: "json:/no"}
  - {match: /d, mode: token}
  - {match: /e, mode: business, key: ip, window: 30d}
  - {match: /f, mode: form}
  - {match: /g, mode: webhook, key: ip})");
  std::string summary;
  for (const Route& route : config.rules->routes) {
    append(summary,
           {format_duration(route.terms.window), " ", format_duration(route.terms.hold_for),
            route.required ? " required" : "", route.compare_content ? " compares" : "",
            route.on_duplicate == policy::OnDuplicate::replay ? " replays" : "",
            route.caller.kind == policy::CallerRule::Kind::none ? " shared" : "", "\n"});
  }
  EXPECT_EQ(summary,
            "5s 5s\n1d 1d compares replays\n1d 1d required shared\n30m 1d required\n30d 30d "
            "required shared\n10s 1h replays\n30d 30d required replays shared\n");
  EXPECT_EQ(net::to_string(config.listen), "127.0.0.1:8080");
  EXPECT_EQ(config.upstreams, (std::vector<Upstream>{{{"app", 80}, false}}));
}

TEST_F(ConfigTest, ARouteOverridesTheDefaultsAndThoseTheMode) {
  const Config config =
      load(R"(defaults: {mode: replay, window: 1h, lease: 2s, message: {in_flight}}
routes: [{match: /a}, {match: /b, mode: Debounce, lease: 1500MS, enforce: False}])");
  const auto& routes = config.rules->routes;
  EXPECT_EQ(routes[0].terms.lease, 2s);
  EXPECT_EQ(routes[0].message, "in_flight");
  EXPECT_EQ(routes[1].mode, Mode::debounce);
  EXPECT_EQ(routes[1].terms.window, 1h);
  EXPECT_EQ(routes[1].terms.lease, 1500ms);
  EXPECT_FALSE(routes[1].enforce);
}

TEST_F(ConfigTest, TopLevelSettingsArrive) {
  const Config config = load_whole(
      "\xEF\xBB\xBF---\r\nupstream: ['HTTPS://[::1]/', 'http://b:9']\r\n\r\nlisten: "
      "'[::]:1'\r\nthreads: 3\r\n"
      "log_level: off\r\nlog_format: json\r\nadmin: {token: &t a, tokens: [{name: n, token: b, "
      "role: read}]}\r\nnamespace: "
      "*t\r\n"
      "limits: {header_size: 8KiB, waiting: 0, json_depth: 9, body_timeout: 2m}\r\n---\r\n");
  EXPECT_EQ(config.upstreams, (std::vector<Upstream>{{{"::1", 443}, true}, {{"b", 9}, false}}));
  EXPECT_NE(config.upstream_tls, nullptr);
  EXPECT_EQ(config.threads, 3U);
  EXPECT_EQ(config.log_level, log::Level::off);
  EXPECT_EQ(config.log_format, log::Format::json);
  const Admin admin = config.admin.value_or(Admin{});
  EXPECT_EQ(net::to_string(admin.listen), "127.0.0.1:8081");
  ASSERT_EQ(admin.tokens.size(), 2);
  EXPECT_EQ(admin.tokens.back().token, "b");
  EXPECT_EQ(admin.tokens.back().role, Role::read);
  EXPECT_EQ(admin.tokens.front().token, "a");
  EXPECT_EQ(config.rules->namespace_name, "a");
  EXPECT_EQ(config.limits.header_size, 8192U);
  EXPECT_EQ(config.limits.waiting, 0U);
  // Half of the 512 connections that nginx takes by default.
  EXPECT_EQ(config.limits.upstream_connections, 256U);
  EXPECT_EQ(config.limits.body_timeout, 2min);
  EXPECT_EQ(config.rules->limits.json_depth, 9U);
}

TEST_F(ConfigTest, VariablesStayText) {
  setenv("CONFIG_TEST_VALUE", "a: [b]\n${X}", 1);
  EXPECT_EQ(load("# ${UNSET}\nnamespace: <${CONFIG_TEST_VALUE}> $${A} ${CONFIG_TEST_UNSET:-d} $1")
                .rules->namespace_name,
            "<a: [b]\n${X}> ${A} d $1");
}

TEST_F(ConfigTest, RelativeFilesStartAtTheConfigFile) {
  EXPECT_EQ(load("").store, concat({"sqlite:", folder_ / "onceguard.db"}));
  EXPECT_EQ(load("store: sqlite:d/k.db?timeout=1s").store,
            concat({"sqlite:", folder_ / "d/k.db?timeout=1s"}));
  EXPECT_EQ(load("store: sqlite:/k.db").store, "sqlite:/k.db");
  std::ofstream{folder_ / "Messages_pt_BR.properties"} << "mine=meu";
  EXPECT_EQ(load("messages: {directory: .}").rules->messages.find("mine", "pt").text, "meu");
}

TEST_F(ConfigTest, ErrorsNameLineSettingAndCause) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"lisen: x", "2: lisen: unknown setting; did you mean `listen`?"},
      {"Routes: []", "2: Routes: unknown setting; did you mean `routes`?"},
      {"store: memory\n\nstore: memory", "4: store: is already set on line 2"},
      {"listen: 8080", "2: listen: \"8080\" is no address and port"},
      {"threads:", "2: threads: has no value"},
      {"threads: 0", "2: threads: must be a whole number from 1 to 1024"},
      {"store: mongo://x", "2: store: "},
      {"namespace: ${CONFIG_TEST_UNSET}",
       "2: namespace: the environment variable CONFIG_TEST_UNSET is not set"},
      {"admin:\n  listen: 127.0.0.1:1", "2: admin.token: must be given"},
      {"admin: {token: ''}", "2: admin.token: must not be empty"},
      {"admin: {token: a, tokens: [{name: n, token: a, role: read}]}",
       "2: admin.tokens[0].token: must differ"},
      {"admin: {token: a, claims_token: b}", "2: admin.claims_token: the admin listener no longer"},
      {"admin: {tokens: [{name: n, token: b, role: claims}]}",
       "2: admin.tokens[0].role: the admin listener no longer"},
      {"admin: {token: a, listen: '127.0.0.1:8080'}", "2: admin.listen: must differ"},
      {"trusted_proxies: [10.0.0.0/33]", "2: trusted_proxies: \"10.0.0.0/33\" is no IP address"},
      {"limits:\n  json_depth: 1001", "3: limits.json_depth: must be from 1 to 1000"},
      {"tokens: {secret: short}", "2: tokens.secret: must be at least 16 bytes"},
      {"cors: {origins: '*', credentials: true}", "2: cors.origins: with credentials"},
      {"cors: {origins: shop.example}", "2: cors.origins: \"shop.example\" is no origin"},
      {"messages: {default_language: fr}", "2: messages.default_language: there are no messages"},
      {"messages: {directory: absent}", "2: messages.directory: "},
      {"tls: {certificate: a.pem, key: b.pem}", "2: tls: "},
      {"defaults: {lease: 1ms}", "2: defaults.lease: must be at least 1s"},
      {"defaults: {name: a}", "2: defaults.name: belongs to one route"},
      {"defaults: {key: 'path:id'}\nroutes: [{match: /a, mode: replay}]",
       "2: defaults.key: `match` has no {id}"},
      {"routes: {match: /a}", "2: routes: must be a list"},
      {"routes:\n- match: /a\n  mode: replay\n  window: 999ms",
       "5: routes[0].window: must be at least 1s"},
      {"routes:\n\t- match: /a", "3: is not valid YAML"},
      {"---\nlisten: x", "3: a second YAML document"},
      {"namespace: \xC7\xEB", "2: this is not UTF-8"},
      {"namespace: 'shop\nroutes: []\n", "2: a quote is never closed"},
      {"routes:\n- message: \"wait\n- match: /b", "3: a quote is never closed"},
      {"routes: [\n", "2: is not valid YAML"},
      {"threads: 1\r\rlisen: x\r", "4: lisen: unknown setting"},
      {"a: &a [*a]", "2: an alias cannot refer"},
  };
  for (const auto& [text, error] : cases)
    EXPECT_EQ(error_in(text).substr(0, error.size()), error) << error_in(text);
  EXPECT_EQ(error_in("", true), "1: upstream: must be given");
  EXPECT_NE(error_in(",", true), "no error");
  EXPECT_EQ(error_in("upstream: http://a/api", true).substr(0, 31),
            "1: upstream: cannot have a path");
}

TEST_F(ConfigTest, RouteErrorsNameTheSetting) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"match: /a", "mode: must be given"},
      {"mode: replay", "match: must be methods and a path"},
      {"match: POST orders/1, mode: replay", "match: must be methods and a path"},
      {"match: POTS /a, mode: replay", "match: \"POTS\" is no HTTP method"},
      {"match: POST,PUT /a", "PUT /a: unknown setting; quote a value"},
      {"match: '/a?b=1', mode: replay", "match: only the path is matched"},
      {"match: '/a/:id', mode: replay", "match: write :id as {id}"},
      {"match: '/a/{id', mode: replay", "match: \"{id\": a segment"},
      {"match: '/**/a', mode: replay", "match: ** can only end a path"},
      {"match: '/a/<int:id>', mode: replay", "match: \"<int:id>\": write {name} or *"},
      {"match: '/a/[id]', mode: replay", "match: \"[id]\": write {name} or *"},
      {"match: '/a/.*', mode: replay", "match: \".*\": write {name} or *"},
      {"match: '/a/(.*)', mode: replay", "match: \"(.*)\": write {name} or *"},
      {"match: '/a/{rest...}', mode: replay", "match: \"{rest...}\": write {name} or *"},
      {"match: 'POST /a,/b', mode: replay", "match: takes one path"},
      {"match: '/a\u00A0', mode: replay", "match: holds a no-break space"},
      {"match: /a, mode: replay, ignore: 'json:/a, json:/b'",
       "ignore: \"json:/a, json:/b\" is sev"},
      {"match: /a, mode: replay, key: 'form:a,Query:b'", "key: \"form:a,Query:b\" is several"},
      {"match: /a, mode: replay, caller: 'query:a, ip'", "caller: \"query:a, ip\" is several"},
      {"match: /a, mode: replay, caller: 'cookie:a=b'", "caller: \"a=b\" is no cookie name"},
      {"match: /a, mode: replay, success: {source: 'json:/c', equals: '0, 200'}",
       "success.equals: write several values as [0, 200]"},
      {"match: /a, mode: once", "mode: \"once\" is not one of debounce, replay"},
      {"match: /a, mode: business", "key: must be given"},
      {"match: /a, mode: business, key: orderNo", "key: \"orderNo\" is no source"},
      {"match: /a, mode: business, key: 'json:no'", "key: a JSON pointer starts with '/'"},
      {"match: /a, mode: replay, caller: {header: X}", "caller: must be text"},
      {"match: /a, mode: token, caller: 'json:/u'", "caller: the request that fetches a token"},
      {"match: /a, mode: replay, window: 5", "window: \"5\" is no duration"},
      {"match: /a, mode: replay, release_on: [4x]", "release_on: \"4x\" is no status"},
      {"match: /a, mode: replay, message: '{nope}'", "message: no message file has \"nope\""},
      {"match: /a, mode: replay, success: {source: ip, equals: 1}", "success.source: an answer"},
      {"match: /a, mode: replay, rate_limit: {count: 1}", "rate_limit.per: must be given"},
      {"match: /a, mode: replay, max_body: 2GiB", "max_body: must be at most 1GiB"},
  };
  for (const auto& [route, error] : cases) {
    const std::string expected = concat({"2: routes[0].", error});
    EXPECT_EQ(error_in(concat({"routes: [{", route, "}]"})).substr(0, expected.size()), expected);
  }
}

TEST_F(ConfigTest, ErrorsShowNoPassword) {
  for (const char* text :
       {"upstream: http://u:hunter2@a", "upstream: http://a\nstore: redis://u:hunter2@a:x",
        "upstream: http://a\nstore: reddis://u:hunter2@a",
        "upstream: http://a\nadmin: {token: 'hunter2${'}",
        "upstream: http://a\ntokens: {secret: hunter2}"}) {
    const std::string error = error_in(text, true);
    EXPECT_NE(error, "no error");
    EXPECT_EQ(error.find("hunter2"), std::string::npos) << error;
  }
}

TEST_F(ConfigTest, ARouteThatCanNeverMatchIsRefused) {
  const auto error_after = [&](std::string_view earlier, std::string_view later = "POST,PUT /a/b") {
    return error_in(concat({"defaults: {mode: debounce}\nroutes: [", earlier,
                            ", {name: late, match: '", later, "'}]"}));
  };
  const std::string hidden =
      "3: routes[1].match: \"late\" never applies: the earlier route \"first\" matches first. ";
  EXPECT_EQ(error_after("{name: first, match: /a/**}"),
            hidden + "Move it above that one, or remove it");
  EXPECT_EQ(error_after("{name: first, match: /A/B}"),
            hidden + "Set `ignore_case: false` on both, or remove one");
  EXPECT_NE(error_after("{match: POST /a/b}, {match: PUT /a/*}"), "no error");
  for (const char* earlier :
       {"{match: POST /a/b}", "{match: /a/b, if_header: X}",
        "{match: /a/b, when: {source: 'query:x'}}", "{match: /a/b, ignore_case: false}"}) {
    EXPECT_EQ(error_after(earlier), "no error") << earlier;
  }
  EXPECT_EQ(error_after("{match: /a/b}", "* /a/b"), "no error");
  EXPECT_EQ(error_in("services: [{name: s, prefix: /a, upstream: 'http://s'}]\nroutes: [{match: "
                     "/a/b, name: late, mode: form}]"),
            "3: routes[0].match: \"late\" never applies: the service \"s\" takes its requests. "
            "Move it into that service, or remove it");
}

TEST_F(ConfigTest, AdviceNamesWhatIsUnwise) {
  const Config config = load(R"(routes:
  - {match: /a/**, mode: debounce}
  - {match: GET /a/b, mode: debounce}
  - {match: /b, mode: replay}
  - {match: /c, name: c, mode: replay, caller: none}
  - {match: /d, name: d, mode: replay}
  - {match: /e, mode: replay, window: 1m, caller: "header:X-User", if_header: X-User}
  - {match: /e, mode: replay, window: 1m, caller: "cookie:SESSION"}
  - {match: /f, mode: debounce, ignore: ["json:/items/*/at", "form:client ip"]}
  - {match: /g, name: g, mode: business, key: "json:/no"}
  - {match: /h, name: h, mode: business, key: "json:/no", caller: auto}
defaults: {caller: auto})");
  std::vector<std::string> places;
  for (const std::string& advice : config.advice) {
    const std::string after_file = advice.substr(path_.size() + 1);
    places.push_back(after_file.substr(0, after_file.find(':', 3)));
  }
  EXPECT_EQ(places, (std::vector<std::string>{"6: routes[3].caller", "8: routes[5].caller",
                                              "10: routes[7].ignore", "11: routes[8].caller"}));
}

TEST(Flags, GuardEveryWriteAndDebounceTheKeyless) {
  const auto mode_for = [](const std::string& debounce, std::string_view method,
                           http::Header header) {
    const Config config = from_flags({{"http://app"}, {}, {}, debounce});
    const Route* route = config.rules->find_route({method, "/any/path", {&header, 1}, {}, {}});
    return route == nullptr ? "" : route->name;
  };
  EXPECT_EQ(mode_for("", "PATCH", {}), "replay");
  EXPECT_EQ(mode_for("5s", "DELETE", {"idempotency-key", "k"}), "replay");
  EXPECT_EQ(mode_for("5s", "PUT", {}), "debounce");
  EXPECT_EQ(mode_for("5s", "GET", {"Idempotency-Key", "k"}), "");
}

TEST(Flags, ErrorsNameTheFlag) {
  const auto blamed = [](const Flags& flags) -> std::string {
    try {
      from_flags(flags);
    } catch (const ConfigError& error) {
      std::string_view message = error.what();
      return std::string{take_until(message, ':')};
    }
    return {};
  };
  EXPECT_EQ(blamed({}), "--upstream");
  EXPECT_EQ(blamed({{"app:80"}}), "--upstream");
  EXPECT_EQ(blamed({{"http://app"}, "80"}), "--listen");
  EXPECT_EQ(blamed({{"http://app"}, {}, "nosuch:"}), "--store");
  EXPECT_EQ(blamed({{"http://app"}, {}, {}, "500ms"}), "--debounce");
}

}  // namespace
}  // namespace onceguard::config
