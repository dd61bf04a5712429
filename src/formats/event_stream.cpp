#include "formats/event_stream.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace onceguard::formats {
namespace {

bool is_line_break(char c) {
  return c == '\r' || c == '\n';
}

// A line ends in LF, CR or CRLF.
std::string_view take_event_line(std::string_view& text) {
  const std::string_view line{text.begin(), std::ranges::find_if(text, is_line_break)};
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

}  // namespace

bool is_event_stream(http::Headers headers) {
  return istarts_with(http::find_header(headers, "Content-Type").value_or(""), "text/event-stream");
}

std::size_t size_of_first_event(std::string_view stream, std::size_t searched) {
  for (std::size_t at = std::max<std::size_t>(searched, 1); at < stream.size(); ++at) {
    if (!is_line_break(stream[at]) || !is_line_break(stream[at - 1])) continue;
    if (stream.substr(at - 1, 2) == "\r\n") continue;
    return stream.substr(at, 2) == "\r\n" ? at + 2 : at + 1;
  }
  return 0;
}

std::string_view take_event(std::string_view& stream) {
  const std::string_view event = stream.substr(0, size_of_first_event(stream));
  stream.remove_prefix(event.size());
  return event;
}

Event parse_event(std::string_view text) {
  Event event;
  while (!text.empty()) {
    std::string_view value = without_bom(take_event_line(text));
    const std::string_view field = take_until(value, ':');
    if (value.starts_with(' ')) value.remove_prefix(1);
    if (field == "data") append(event.data, {value, "\n"});
    if (field == "event") event.type = value == "message" ? "" : value;
    if (field == "id") event.has_id = !value.empty();
  }
  if (!event.data.empty()) event.data.pop_back();
  return event;
}

void append_event(std::string& out, std::string_view type, std::string_view data) {
  append(out, {"event: ", type.empty() ? "message" : type, "\n"});
  while (!data.empty()) append(out, {"data: ", take_event_line(data), "\n"});
  out += '\n';
}

}  // namespace onceguard::formats
