#include "verify/har.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/text.hpp"
#include "formats/json_tree.hpp"
#include "http/address.hpp"
#include "http/path.hpp"
#include "http/syntax.hpp"
#include "observe/census.hpp"
#include "observe/path_template.hpp"

namespace onceguard::verify {
namespace {

using formats::JsonTree;

[[noreturn]] void refuse_har(int line, std::string_view cause) {
  throw std::invalid_argument(concat({std::to_string(line), ": ", cause}));
}

std::string body_of(const JsonTree& saved, const Request& request) {
  const JsonTree* posted = saved.member("postData");
  const JsonTree* size = saved.member("bodySize");
  const std::string_view text = posted != nullptr ? posted->string("text") : "";
  const JsonTree* fields = posted != nullptr ? posted->member("params") : nullptr;
  const bool had_body = (size != nullptr && parse_integer<long>(size->text).value_or(0) > 0) ||
                        (fields != nullptr && !fields->children.empty());
  if (text.empty() && had_body) {
    refuse_har(saved.line,
               concat({"the body of ", request.method, " ", http::split_target(request.target).path,
                       " was not recorded; remove this entry, or save it as HTTP text"}));
  }
  return std::string{text};
}

Request request_of(const JsonTree& saved, std::string_view target) {
  Request request{std::string{saved.string("method")},
                  concat({target.starts_with('/') ? "" : "/", target.substr(0, target.find('#'))})};
  if (std::ranges::any_of(request.target, [](unsigned char c) { return c <= ' '; }))
    refuse_har(saved.line, "this URL holds a space or a control character");
  const JsonTree* headers = saved.member("headers");
  for (const JsonTree& header :
       headers != nullptr ? std::span{headers->children} : std::span<const JsonTree>{}) {
    // HTTP/2's ":path" and its kin are no headers.
    if (http::is_http_token(header.string("name")))
      request.headers.emplace_back(header.string("name"), header.string("value"));
  }
  request.body = body_of(saved, request);
  return request;
}

}  // namespace

std::vector<Request> read_har(std::string_view text, std::string_view host) {
  constexpr std::size_t deepest = 512;
  const formats::ParsedJson json = formats::parse_json(text, deepest);
  if (json.bad_line != 0) refuse_har(json.bad_line, "is not valid JSON, so it is no HAR file");
  const JsonTree* log = json.root.member("log");
  const JsonTree* entries = log != nullptr ? log->member("entries") : nullptr;
  if (entries == nullptr)
    refuse_har(1, "has no log.entries, so it is no HAR file; HTTP text starts like: POST /orders");

  std::vector<Request> requests;
  std::set<std::string> hosts;
  std::set<std::string> endpoints;
  for (const JsonTree& entry : entries->children) {
    const JsonTree* saved = entry.member("request");
    if (saved == nullptr || !observe::is_write(saved->string("method"))) continue;
    std::string_view url = saved->string("url");
    url.remove_prefix(std::min(url.size(), url.find("//") + 2));
    const std::string_view authority = url.substr(0, url.find_first_of("/?#"));
    const std::string own_host = http::host_name(authority.substr(authority.find('@') + 1));
    hosts.insert(own_host);
    if (!host.empty() && own_host != http::host_name(host)) continue;
    const std::string_view target = url.substr(authority.size());
    std::string endpoint{saved->string("method")};
    observe::append_template(endpoint, http::split_target(target).path);
    if (endpoints.insert(std::move(endpoint)).second)
      requests.push_back(request_of(*saved, target));
  }
  if (hosts.empty()) refuse_har(entries->line, "has no POST, PUT, PATCH or DELETE");
  if (requests.empty() || (host.empty() && hosts.size() > 1)) {
    std::string listed;
    for (const std::string& one : hosts) append(listed, {listed.empty() ? "" : ", ", one});
    refuse_har(entries->line, concat({"has writes to ", listed, "; pick yours with --har-host"}));
  }
  return requests;
}

}  // namespace onceguard::verify
