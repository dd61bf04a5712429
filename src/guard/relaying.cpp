#include "guard/relaying.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace onceguard::guard {

void copy_head(http::ClientStream& client, const http::AnswerHead& head,
               const Admission& admission) {
  client.begin_head(head.status, head.reason);
  const http::HopByHop hop_by_hop{head.headers};
  for (const auto& [name, value] : head.headers) {
    const bool is_reserved = admission.route != nullptr ? http::is_reserved_header(name)
                                                        : iequals(name, http::effect_header);
    const bool is_dropped =
        hop_by_hop.contains(name) ? !(head.status == 101 && iequals(name, "Upgrade")) : is_reserved;
    if (!is_dropped) client.add_header(name, value);
  }
}

void relay_head(http::ClientStream& client, const http::AnswerHead& head,
                std::optional<std::uint64_t> length, Gate& gate, const Admission& admission) {
  copy_head(client, head, admission);
  if (admission.route != nullptr) {
    gate.annotate(admission, [&client](std::string_view name, std::string_view value) {
      client.add_header(name, value);
    });
  }
  client.end_head(length);
}

void copy_trailers(http::ClientStream& client, http::Headers trailers) {
  const http::HopByHop hop_by_hop{trailers};
  for (const auto& [name, value] : trailers) {
    if (!hop_by_hop.contains(name) && !http::is_reserved_header(name))
      client.add_trailer(name, value);
  }
}

bool is_streamed(const http::AnswerHead& head) {
  constexpr std::array<std::string_view, 8> types{
      "text/event-stream",       "application/x-ndjson",     "application/ndjson",
      "application/jsonl",       "application/x-jsonl",      "application/json-seq",
      "application/stream+json", "multipart/x-mixed-replace"};
  const std::string_view type = http::find_header(head.headers, "Content-Type").value_or("");
  // X-Accel-Buffering is how a service tells nginx that an answer of any type is a stream.
  return std::ranges::any_of(types,
                             [type](std::string_view one) { return istarts_with(type, one); }) ||
         iequals(http::find_header(head.headers, "X-Accel-Buffering").value_or(""), "no");
}

}  // namespace onceguard::guard
