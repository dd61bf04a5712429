#include "config/declarations.hpp"

#include <type_traits>

#include "policy/route_settings.hpp"

namespace onceguard::config::declared {
namespace {

// One line for each type that a route setting can have.
// clang-format off
template <class T>
Declared of_route(const policy::Declaration<T>& setting) {
  using namespace policy;
  const auto as = [&](Form form, const Declarations& (*members)() = nullptr) {
    return Declared{setting.name, form, setting.text, members, setting.choices};
  };
  if constexpr (std::is_same_v<T, Profile>) return as(Form::choice_or_section, envelope);
  else if constexpr (std::is_enum_v<T>) return as(Form::choice);
  else if constexpr (std::is_same_v<T, bool>) return as(Form::flag);
  else if constexpr (std::is_same_v<T, Duration>) return as(Form::duration);
  else if constexpr (std::is_same_v<T, std::size_t>) return as(Form::size);
  else if constexpr (std::is_same_v<T, Words>) return as(Form::words);
  else if constexpr (std::is_same_v<T, ConditionSpec>) return as(Form::section, condition);
  else if constexpr (std::is_same_v<T, Conditions>) return as(Form::section_or_list, condition);
  else if constexpr (std::is_same_v<T, Ask>) return as(Form::section, ask);
  else if constexpr (std::is_same_v<T, core::Labels>) return as(Form::labels);
  else if constexpr (std::is_same_v<T, RateLimitSpec>) return as(Form::section, rate_limit);
  else if constexpr (std::is_same_v<T, GrpcSpec>) return as(Form::section, grpc);
  else if constexpr (std::is_same_v<T, std::string>)
    return as(setting.spelling == Spelling::text_or_braced_name ? Form::text_or_braced_name : Form::text);
  else static_assert(sizeof(T) == 0, "add a line here that gives this type its form");
}
// clang-format on

}  // namespace

using enum Form;

const Declarations& route() {
  static const Declarations all = [] {
    Declarations made;
    policy::for_each_route_setting(
        [&](const auto& setting, auto /*member*/) { made.push_back(of_route(setting)); });
    return made;
  }();
  return all;
}

const Declarations& top() {
  static const Declarations all{
      {"routes", list_of_sections,
       "The requests that are guarded. The first route that matches applies.", route},
      {"defaults", section, "Values for all routes.", route},
      {"services", list_of_sections, "More upstreams, chosen by host or path.", service},
      {"unguarded", words,
       "The writes that are meant to have no route, each written like a `match`."},
      {"observe", flag,
       "Counts the writes to each endpoint and their repeats, for `onceguard suggest`."},
      {"store", text, "The URL of the store that keeps the records."},
      {"namespace", text,
       "Keeps this deployment's records apart from another's in the same store."},
      {"former_namespace", text, "The namespace that was used before a change. It may be empty."},
      {"jwt", section, "How callers' tokens are verified.", jwt},
      {"auth", section, "The service that verifies callers' sessions.", auth},
      {"tokens", section, "Settings of `token` mode.", tokens},
      {"messages", section, "Your own texts for refusals.", messages},
      {"cors", section, "Which pages may read the gateway's own answers.", cors},
      {"encryption", section, "Encrypts stored answers.", encryption},
      {"audit", section, "The audit trail.", audit},
      {"listen", text, "The public address, as `host:port` or `unix:/path`."},
      {"tls", section, "The public listener's certificate.", tls},
      {"upstream", words, "The URL of your service. The URLs in a list take turns."},
      {"upstream_tls", section, "How connections to `https://` upstreams are made.", upstream_tls},
      {"trusted_proxies", words,
       "The addresses and ranges whose `X-Forwarded-*` headers are believed."},
      {"proxy_protocol", flag, "Whether the `trusted_proxies` send the PROXY protocol."},
      {"admin", section, "The listener for health checks, metrics, the console and the admin API.",
       admin},
      {"claims", section, "The listener for the claims API.", claims},
      {"threads", number,
       "The number of event loops. By default there is one for each usable core."},
      {"limits", section, "Sizes, connections and time-outs.", limits},
      {"log_level", choice, "How much is logged.", nullptr, log_levels},
      {"log_format", choice, "How the log is written.", nullptr, log_formats},
      {"access_log", flag, "Whether to log a line for each request."},
  };
  return all;
}

const Declarations& service() {
  static const Declarations all{
      {"name", text, "Names the service in metrics, logs and record ids."},
      {"host", words, "The host names that it takes. `*.shop.example` stands for all below that."},
      {"prefix", text, "The start of the paths that it takes. It is not removed."},
      {"upstream", words, "The URL of the service. The URLs in a list take turns."},
      {"defaults", section, "Values for the service's routes.", route},
      {"routes", list_of_sections, "The service's routes. They match the whole path.", route},
  };
  return all;
}

const Declarations& limits() {
  static const Declarations all{
      {"header_size", size, "The largest request head."},
      {"json_depth", number, "How deeply a JSON or XML body may be nested."},
      {"multipart_parts", number, "The most parts of a multipart body."},
      {"form_fields", number, "The most fields of a URL-encoded form."},
      {"inflated_size", size, "The largest size to which a compressed answer is decoded."},
      {"connections", number, "The most client connections."},
      {"connections_per_address", number, "The most client connections from one address."},
      {"upstream_connections", number,
       "The most connections with guarded requests to each upstream."},
      {"waiting", number, "The most duplicates that wait for their first request."},
      {"buffered", size, "The most bytes of requests and answers in memory."},
      {"header_timeout", duration, "For a request's head, from its first byte."},
      {"body_timeout", duration, "For a client to send or take the next piece of a body."},
      {"idle_timeout", duration, "For a client to start its next request."},
      {"connect_timeout", duration, "For a connection to an upstream."},
      {"upstream_idle_timeout", duration, "An idle upstream connection is closed after this long."},
      {"stream_timeout", duration, "For unguarded traffic on which nothing moves."},
      {"shutdown_delay", duration, "At a shutdown, traffic is still served for this long."},
      {"shutdown_timeout", duration, "Then running requests get this long to finish."},
  };
  return all;
}

const Declarations& tls() {
  static const Declarations all{
      {"certificate", text, "The PEM file of the certificate and its chain."},
      {"key", text, "The PEM file of its key."},
  };
  return all;
}

const Declarations& upstream_tls() {
  static const Declarations all{
      {"verify", flag, "Whether the upstream's certificate is checked."},
      {"ca", text, "A PEM file of authorities, to trust in place of the system's."},
      {"certificate", text, "The PEM file of the certificate that identifies the gateway."},
      {"key", text, "The PEM file of its key."},
  };
  return all;
}

const Declarations& admin() {
  static const Declarations all{
      {"listen", text, "Its address. Keep it on a private network."},
      {"token", text, "One token, which may do everything."},
      {"tokens", section_or_list, "Tokens with names and roles.", admin_token},
  };
  return all;
}

const Declarations& admin_token() {
  static const Declarations all{
      {"name", text, "The name that the audit trail shows."},
      {"token", text, "The secret."},
      {"role", choice, "`read` may only read, and `operate` may also change records.", nullptr,
       roles},
  };
  return all;
}

const Declarations& claims() {
  static const Declarations all{
      {"listen", text, "Its address, as `host:port` or `unix:/path`."},
      {"token", text, "The secret that its clients send. It is needed beyond loopback."},
      {"tls", section, "The listener's certificate.", tls},
  };
  return all;
}

const Declarations& jwt() {
  static const Declarations all{
      {"jwks", text, "The URL or file of a JWK set."},
      {"secret", words, "An HMAC secret, in place of `jwks`. List two while you rotate it."},
      {"issuer", words, "The token's `iss` must be one of these. `any` takes all."},
      {"audience", words, "One of the token's `aud` values must be among these. `any` takes all."},
      {"algorithms", words, "The algorithms that a token may be signed with."},
      {"from", words, "The sources in which the token may be."},
      {"leeway", duration, "How far `exp` and `nbf` may be off."},
      {"refresh", duration, "How often the key set is read again."},
      {"max_age", duration, "How long the last key set is used while no new one can be read."},
      {"timeout", duration, "How long one reading of the key set may take."},
      {"ca", text, "A PEM file of the authorities to trust for the URL."},
  };
  return all;
}

const Declarations& auth() {
  static const Declarations all{
      {"url", text, "The address that is asked who sent a request."},
      {"timeout", duration, "How long its answer may take."},
      {"ca", text, "A PEM file of the authorities to trust for the URL."},
  };
  return all;
}

const Declarations& cors() {
  static const Declarations all{
      {"origins", words, "The origins of the pages, or `*`."},
      {"credentials", flag, "Whether they may send cookies. It needs named origins."},
      {"max_age", duration, "How long a browser may keep the answer to a preflight."},
  };
  return all;
}

const Declarations& tokens() {
  static const Declarations all{
      {"path", text, "Where tokens are issued."},
      {"secret", text, "Signs the tokens. Without it, one is generated and kept in the store."},
  };
  return all;
}

const Declarations& messages() {
  static const Declarations all{
      {"directory", text, "The folder of your message files."},
      {"default_language", text, "The language for a client that asks for none of them."},
  };
  return all;
}

const Declarations& encryption() {
  static const Declarations all{
      {"keys", words, "The keys, in base64. The first encrypts, and all of them decrypt."},
  };
  return all;
}

const Declarations& audit() {
  static const Declarations all{
      {"retention", duration, "How long its entries are kept."},
  };
  return all;
}

const Declarations& condition() {
  static const Declarations all{
      {"source", text, "Where the value is, such as `json:/method`."},
      {"equals", words, "It must be one of these."},
      {"starts_with", words, "It must start with one of these."},
  };
  return all;
}

const Declarations& envelope() {
  static const Declarations all{
      {"status", number, "The status of every refusal. By default each has its own."},
      {"content_type", text, "The media type of the body."},
      {"body", text, "The template of the body."},
  };
  return all;
}

const Declarations& rate_limit() {
  static const Declarations all{
      {"count", number, "The most requests in one period."},
      {"per", duration, "The length of a period."},
      {"by", words, "Whose requests are counted together: sources, `auto` or `none`."},
  };
  return all;
}

const Declarations& ask() {
  static const Declarations all{
      {"url", text, "The address that is asked whether the work happened."},
      {"token", text, "Is sent to it as a bearer token."},
      {"timeout", duration, "How long each answer may take."},
      {"rate", number, "The most questions that one gateway asks in a second."},
  };
  return all;
}

const Declarations& grpc() {
  static const Declarations all{
      {"descriptors", text,
       "The file that `protoc --include_imports --descriptor_set_out` writes."},
  };
  return all;
}

}  // namespace onceguard::config::declared
