#pragma once

#include <cstdint>
#include <optional>

#include "guard/gate.hpp"
#include "http/streams.hpp"

// Which of an upstream's headers reach the client, and when.
namespace onceguard::guard {

// Begins the client's copy of a head. On a route, the upstream's Onceguard-* headers are left out.
void copy_head(http::ClientStream& client, const http::AnswerHead& head,
               const Admission& admission);

// Sends the whole head with the gate's own headers, and reports a request that has a route.
void relay_head(http::ClientStream& client, const http::AnswerHead& head,
                std::optional<std::uint64_t> length, Gate& gate, const Admission& admission);

// Passes on the upstream's trailers, but not its Onceguard-* ones.
void copy_trailers(http::ClientStream& client, http::Headers trailers);

// Whether the client must get this answer piece by piece, and not when it has been recorded.
bool is_streamed(const http::AnswerHead& head);

}  // namespace onceguard::guard
