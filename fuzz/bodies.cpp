// Input: a request body, which is read as XML, as GraphQL, as JSON-RPC and under every coding.
#include <zlib.h>

#include <string>

#include "formats/coding.hpp"
#include "formats/graphql.hpp"
#include "formats/json.hpp"
#include "formats/json_rpc.hpp"
#include "formats/text_file.hpp"
#include "formats/xml.hpp"
#include "fuzz.hpp"
#include "identity/identity.hpp"
#include "policy/spec.hpp"

using namespace onceguard;
using namespace onceguard::formats;

namespace {

constexpr std::size_t max_body = 16 << 10;
constexpr std::size_t max_depth = 16;

identity::Identity identity_of(std::string_view body, std::string_view coding) {
  static const auto rules = policy::build_rules({.routes = {{.match = "POST /a",
                                                             .mode = policy::Mode::replay,
                                                             .key = policy::Words{"xml:/xml/id"},
                                                             .decode_body = true,
                                                             .max_body = max_body}}});
  const http::Header header{"Content-Encoding", coding};
  return identity::identify(*rules, rules->routes.front(),
                            {"POST", "/a", {&header, 1}, body, "::1"});
}

std::string deflated(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::string out(size, '\0');
  compress(reinterpret_cast<Bytef*>(out.data()), &size, reinterpret_cast<const Bytef*>(text.data()),
           text.size());
  return out.substr(0, size);
}

void check_xml(std::string_view input) {
  for (const char* path : {"xml:/xml/id", "xml:/xml/id/@a"}) {
    const Lookup found = find_in_xml(input, parse_source(path), max_depth);
    require(is_utf8(found.text), "a value is UTF-8, whatever the document is in");
    // One byte of TSCII can be four characters.
    require(found.text.size() <= 12 * input.size(), "no entity is expanded");
  }
}

void check_codings(std::string_view input) {
  for (const char* coding : {"gzip", "deflate", "br", "zstd", "gzip, br"}) {
    const http::Header header{"Content-Encoding", coding};
    const Decoded decoded = decode_body({&header, 1}, input, max_body);
    require(!decoded.body || decoded.body->size() <= max_body, "a decoded body is within max_body");
    const identity::Identity coded = identity_of(input, coding);
    require(!decoded.is_too_large || coded.obstacle == policy::Outcome::too_large,
            "a bomb gets 413");
  }
  if (input.size() > max_body) return;
  const identity::Identity plain = identity_of(input, "identity");
  const identity::Identity coded = identity_of(deflated(input), "deflate");
  require(plain.obstacle == coded.obstacle && plain.record_id == coded.record_id &&
              plain.fingerprint == coded.fingerprint,
          "compressing a body changes neither its key nor its content");
}

void check_rpc_id(std::string_view input) {
  const std::string_view id = read_rpc_message(input, max_depth).id;
  if (id.empty()) return;
  std::string replaced{input};
  replaced.replace(static_cast<std::size_t>(id.data() - input.data()), id.size(), R"("new")");
  const Lookup found = find_in_json(replaced, parse_source("json:/id"), max_depth);
  require(found.text == "new" || found.state == Lookup::State::ambiguous,
          "the id is the whole value");
}

}  // namespace

void check_input(std::string_view input) {
  check_xml(input);
  check_codings(input);
  check_rpc_id(input);
  for (const Lookup& type :
       {find_operation_type(input, ""), find_operation_type_in_json(input, max_depth)})
    require(type.text.size() <= std::string_view{"subscription"}.size(), "a type is a keyword");
}
