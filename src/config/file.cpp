#include <algorithm>

#include "base/text.hpp"
#include "config/addresses.hpp"
#include "config/config.hpp"
#include "config/sections.hpp"
#include "formats/text_file.hpp"
#include "stores/backend.hpp"

namespace onceguard::config {
namespace {

std::vector<Upstream> read_upstreams(const Setting& setting) {
  std::vector<Upstream> upstreams;
  for (const Setting& item : setting.items()) {
    const std::string url = item.text();
    upstreams.push_back(item.blame([&] { return parse_upstream(url); }));
  }
  if (upstreams.empty()) setting.fail("needs at least one URL");
  return upstreams;
}

void read_all_upstreams(const Setting& top, const Section& section, Config& config) {
  for (const Setting& service : top.list("services")) {
    const auto upstream = service.child("upstream");
    // A missing `upstream` is reported later, with a better message, when the service is read.
    config.service_upstreams.push_back(upstream ? read_upstreams(*upstream)
                                                : std::vector<Upstream>{});
  }
  const bool serves_only_claims = section.find("claims") && !section.find("listen");
  const bool needs_none = !config.service_upstreams.empty() || serves_only_claims;
  if (section.find("upstream") || section.find("routes") || !needs_none)
    config.upstreams = read_upstreams(section.require("upstream"));
}

bool has_tls(const std::vector<Upstream>& upstreams) {
  return std::ranges::any_of(upstreams, &Upstream::tls);
}

void read_upstream_tls(const Setting& top, Config& config) {
  net::TlsClientOptions options;
  const auto setting = top.child("upstream_tls");
  if (setting) {
    const Section section{*setting, declared::upstream_tls()};
    section.read("verify", options.verify, &Setting::flag);
    section.read("ca", options.ca_file, &Setting::file_name);
    if (section.find("certificate") || section.find("key")) {
      options.certificate_file = section.require("certificate").file_name();
      options.key_file = section.require("key").file_name();
    }
  }
  const Setting place = top.nearest("upstream_tls");
  if (!has_tls(config.upstreams) && std::ranges::none_of(config.service_upstreams, has_tls) &&
      std::ranges::none_of(config.rules->routes, [](const policy::Route& route) {
        return route.ask && route.ask->url.tls;
      })) {
    if (setting) config.advice.push_back(place.say("has no effect: no upstream is https://"));
    return;
  }
  config.upstream_tls = place.blame([&] { return net::make_tls_context(options); });
  if (!options.verify) {
    config.advice.push_back(
        top.nearest("upstream_tls.verify")
            .say("is false, so any machine on the way can pose as the upstream"));
  }
}

// Makes a relative SQLite path start at the config file. If it depended on the working directory,
// starting from another one would forget every key.
std::string anchor_sqlite_file(std::string url, std::string_view config_file) {
  constexpr std::string_view scheme = "sqlite:";
  if (!istarts_with(url, scheme) || url[scheme.size()] == '/') return url;
  return url.insert(scheme.size(), stores::escape_path(folder_of(config_file)));
}

void read_store(const Setting& top, std::string_view config_file, Config& config) {
  if (const auto store = top.child("store")) config.store = store->text();
  const Setting place = top.nearest("store");
  place.blame([&] { stores::check_url(config.store); });
  config.store = anchor_sqlite_file(config.store, config_file);
  if (istarts_with(config.store, "memory")) {
    config.advice.push_back(
        place.say("memory forgets its keys on a restart, and no other gateway shares them"));
  }
}

std::size_t read_count(const Setting& setting) {
  return static_cast<std::size_t>(setting.number(1, 100'000'000));
}

Duration read_time_limit(const Setting& setting) {
  const Duration limit = setting.duration();
  if (limit == Duration::zero()) setting.fail("must be at least 1ms");
  return limit;
}

std::size_t read_size_limit(const Setting& setting) {
  const std::size_t limit = setting.size();
  if (limit < 1024) setting.fail("must be at least 1KiB");
  return limit;
}

void read_limits(const Setting& setting, Limits& limits, policy::ParseLimits& parse_limits) {
  const Section section{setting, declared::limits()};
  section.read("header_size", limits.header_size, read_size_limit);
  if (limits.header_size > (16 << 20)) setting.nearest("header_size").fail("must be at most 16MiB");
  section.read("connections", limits.connections, read_count);
  if (const auto waiting = section.find("waiting")) {
    limits.waiting = static_cast<std::size_t>(waiting->number(0, 100'000'000));
  }
  section.read("buffered", limits.buffered, read_size_limit);
  section.read("json_depth", parse_limits.json_depth, read_count);
  section.read("multipart_parts", parse_limits.multipart_parts, read_count);
  section.read("form_fields", parse_limits.form_fields, read_count);
  section.read("upstream_connections", limits.upstream_connections, read_count);
  section.read("connections_per_address", limits.connections_per_address, read_count);
  section.read("inflated_size", parse_limits.inflated_size, read_size_limit);
  section.read("header_timeout", limits.header_timeout, read_time_limit);
  section.read("body_timeout", limits.body_timeout, read_time_limit);
  section.read("idle_timeout", limits.idle_timeout, read_time_limit);
  section.read("connect_timeout", limits.connect_timeout, read_time_limit);
  section.read("upstream_idle_timeout", limits.upstream_idle_timeout, &Setting::duration);
  section.read("stream_timeout", limits.stream_timeout, read_time_limit);
  section.read("shutdown_delay", limits.shutdown_delay, &Setting::duration);
  section.read("shutdown_timeout", limits.shutdown_timeout, &Setting::duration);
}

void read_observing(const Setting& top, Config& config) {
  if (const auto observe = top.child("observe")) {
    config.observe = observe->flag();
    if (config.observe && !config.admin)
      observe->fail("needs the `admin` listener, which shows what was observed");
  }
  for (const Setting& item : top.list("unguarded")) {
    const std::string match = item.text();
    item.blame([&] { config.unguarded.add(match); });
  }
}

void advise_on_buffers(const Setting& top, Config& config) {
  for (const policy::Route& route : config.rules->routes) {
    if (route.max_body <= config.limits.buffered) continue;
    config.advice.push_back(top.nearest("limits.buffered")
                                .say(concat({"is under the max_body of route \"", route.name,
                                             "\", whose largest requests can never pass"})));
    return;
  }
}

Tree read_tree(const std::string& path) {
  try {
    const auto parse = to_lower(path).ends_with(".json") ? parse_json_config : parse_yaml_config;
    return parse(formats::checked_text(formats::read_file(path)), {});
  } catch (const std::invalid_argument& error) {
    throw ConfigError{concat({path, ":", error.what()})};
  } catch (const std::runtime_error& error) {
    throw ConfigError{error.what()};
  }
}

}  // namespace

Config load_file(const std::string& path) {
  const Tree tree = read_tree(path);
  const Setting top{path, tree, ""};
  const Section section{top, declared::top()};
  Config config;
  read_all_upstreams(top, section, config);
  read_listeners(top, config);
  read_store(top, path, config);
  if (const auto threads = section.find("threads")) {
    config.threads = static_cast<unsigned>(threads->number(1, 1024));
  }
  if (const auto level = section.find("log_level")) {
    config.log_level = level->choice<log::Level>(declared::log_levels);
  }
  if (const auto format = section.find("log_format")) {
    config.log_format = format->choice<log::Format>(declared::log_formats);
  }
  section.read("access_log", config.access_log, &Setting::flag);
  read_observing(top, config);
  policy::ParseLimits parse_limits;
  if (const auto limits = section.find("limits")) read_limits(*limits, config.limits, parse_limits);
  read_rules(top, parse_limits, config);
  if (config.proxy_protocol && config.rules->trusted_proxies.empty())
    top.nearest("proxy_protocol").fail("needs `trusted_proxies`: only they are believed");
  read_upstream_tls(top, config);
  advise_on_buffers(top, config);
  return config;
}

}  // namespace onceguard::config
