#pragma once

#include <string_view>

#include "http/streams.hpp"

namespace onceguard::http {

// Sends a body piece by piece, so that a slow client does not hold a copy of all of it. True once
// all is sent. Otherwise call it again when the client has drained.
inline bool send_in_pieces(ClientStream& client, std::string_view& rest) {
  constexpr std::size_t piece_size = 32 << 10;
  while (rest.size() > piece_size) {
    client.send_body(rest.substr(0, piece_size));
    rest.remove_prefix(piece_size);
    client.flush();
    if (client.has_backlog()) return false;
  }
  client.send_body(rest);
  return true;
}

}  // namespace onceguard::http
