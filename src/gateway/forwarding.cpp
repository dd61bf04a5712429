#include "gateway/forwarding.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace onceguard::gateway {
namespace {

// What a proxy in front says about the client. CGI-style servers read '_' as '-'.
bool describes_the_client(std::string_view name) {
  const auto is_dash = [name](std::size_t at) { return name[at] == '-' || name[at] == '_'; };
  return (name.size() > 11 && is_dash(1) && is_dash(11) && istarts_with(name, "X") &&
          iequals(name.substr(2, 9), "Forwarded")) ||
         iequals(name, "Forwarded");
}

void describe_client(http::Channel& out, http::Headers headers, const Forwarding& forwarding) {
  const http::Headers believed = forwarding.peer_is_trusted ? headers : http::Headers{};
  std::string hops;
  for (const auto& [name, value] : believed) {
    if (iequals(name, "X-Forwarded-For") && !value.empty()) append(hops, {value, ", "});
  }
  out.add_header("X-Forwarded-For", hops += forwarding.peer_address);
  if (!http::find_header(believed, "X-Forwarded-Proto"))
    out.add_header("X-Forwarded-Proto", forwarding.peer_uses_tls ? "https" : "http");
  const std::string_view host = http::find_header(headers, "Host").value_or("");
  if (!host.empty() && !http::find_header(believed, "X-Forwarded-Host"))
    out.add_header("X-Forwarded-Host", host);
}

}  // namespace

void forward_headers(http::Channel& out, const http::Head& request, const Forwarding& forwarding,
                     const http::UpstreamStream::Stamp& stamp) {
  const http::HopByHop hop_by_hop{request.headers};
  for (const auto& [name, value] : request.headers) {
    const bool is_dropped =
        hop_by_hop.contains(name)
            ? !(forwarding.passes_upgrade && iequals(name, "Upgrade"))
            : http::is_reserved_header(name) || iequals(name, "Host") ||
                  (!forwarding.passes_expect && iequals(name, "Expect")) ||
                  // The client's deadline must not cut guarded work short.
                  (stamp.attempt > 0 && iequals(name, "grpc-timeout")) ||
                  (describes_the_client(name) &&
                   (!forwarding.peer_is_trusted || iequals(name, "X-Forwarded-For")));
    if (!is_dropped) out.add_header(name, value);
  }
  // gRPC servers refuse a call without it.
  if (out.is_multiplexed() && http::has_token(request.headers, "TE", "trailers"))
    out.add_header("te", "trailers");
  describe_client(out, request.headers, forwarding);
  out.add_header("Via", concat({request.version, " onceguard"}));

  if (!stamp.record_id.empty()) out.add_header("Onceguard-Key", stamp.record_id);
  if (stamp.attempt > 0) {
    out.add_header("Onceguard-Attempt", std::to_string(stamp.attempt));
    out.add_header("Onceguard-Attempt-Id", stamp.attempt_id);
  }
}

bool logs_the_connection_in(const http::Head& request) {
  return std::ranges::any_of(request.headers, [](const http::Header& header) {
    return iequals(header.name, "Authorization") &&
           (istarts_with(header.value, "NTLM") || istarts_with(header.value, "Negotiate") ||
            istarts_with(header.value, "Kerberos"));
  });
}

}  // namespace onceguard::gateway
