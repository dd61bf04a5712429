#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "http/message.hpp"

// Server-sent events: text/event-stream.
namespace onceguard::formats {

bool is_event_stream(http::Headers headers);

// The size of the first event, with the blank line that ends it. Zero if that has not arrived. An
// earlier call found no end in the first `searched` bytes.
std::size_t size_of_first_event(std::string_view stream, std::size_t searched = 0);

// Takes the first event off the front. Empty if there is no whole one, since clients drop the rest.
std::string_view take_event(std::string_view& stream);

struct Event {
  // Empty for the usual type, "message".
  std::string_view type;
  // Its data lines, joined by line feeds.
  std::string data;
  // With an id, a client can ask the server to resume the stream from here.
  bool has_id = false;
};

Event parse_event(std::string_view text);

void append_event(std::string& out, std::string_view type, std::string_view data);

}  // namespace onceguard::formats
