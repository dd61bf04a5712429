#include "cli/saved_request.hpp"

#include <optional>

#include "base/text.hpp"
#include "cli/exit_status.hpp"
#include "cli/terminal.hpp"
#include "formats/grpc.hpp"
#include "formats/text_file.hpp"
#include "http/h1/parser.hpp"
#include "http/syntax.hpp"

namespace onceguard::cli {
namespace {

std::string with_line_ends(std::string_view text, std::string_view line_end) {
  std::string changed;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at, 2) == "\r\n") continue;
    changed += text[at] == '\n' ? line_end : text.substr(at, 1);
  }
  return changed;
}

std::string_view without_last_line_ends(std::string_view text) {
  return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

// As the .http files of editors have them.
bool is_comment(std::string_view line) {
  return line.starts_with('#') || line.starts_with("//");
}

// The ways in which the saved body may have been sent, the likeliest first.
std::vector<std::string> spellings_of(std::string_view saved) {
  return {std::string{saved}, with_line_ends(saved, "\n"), with_line_ends(saved, "\r\n")};
}

std::optional<std::string> of_length(std::string_view saved, std::size_t length) {
  for (const std::string& body : spellings_of(saved)) {
    if (without_last_line_ends(body).size() <= length && length <= body.size()) {
      return body.substr(0, length);
    }
  }
  return std::nullopt;
}

std::optional<std::string> unchunked(std::string_view chunks) {
  using Event = h1::Parser::Event;
  const std::string message =
      concat({"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", chunks, "\r\n\r\n"});
  h1::Parser parser{h1::Parser::Kind::request, message.size()};
  std::string body;
  for (std::string_view rest = message;;) {
    const h1::Parser::Step step = parser.next(rest);
    rest.remove_prefix(step.consumed);
    body += step.body;
    if (step.event == Event::end) return body;
    if (step.event != Event::head && step.event != Event::body) return std::nullopt;
  }
}

// A gRPC body as it was sent, or a message as `protoc --encode` writes it. No message starts with
// the byte that a body does.
std::string as_grpc_body(std::string_view saved) {
  std::string_view rest = saved;
  if (saved.empty() || static_cast<unsigned char>(saved.front()) > 1)
    return concat({formats::grpc_prefix(saved.size()), saved});
  const bool has_added_line_end = formats::take_grpc_frame(rest) && trim_lines(rest).empty();
  return std::string{saved.substr(0, saved.size() - (has_added_line_end ? rest.size() : 0))};
}

}  // namespace

SavedRequest::SavedRequest(std::string path) : path_(std::move(path)) {
  try {
    bytes_ = formats::read_file(path_);
  } catch (const std::runtime_error& error) {
    throw Exit(exit_usage, error.what());
  }
  std::string_view rest = without_bom(bytes_);
  std::string_view line = take_line(rest);
  while ((line.empty() || is_comment(line)) && !rest.empty()) line = take_line(rest);
  read_request_line(line);
  while (!(line = take_line(rest)).empty()) {
    if (!is_comment(line)) read_header(line);
  }
  read_body(without_separator(rest));
}

// Editors end each request with a line of "###". A file or a text may hold such a line itself.
std::string_view SavedRequest::without_separator(std::string_view body) {
  const std::string_view type = http::find_header(headers_, "Content-Type").value_or("");
  if (!type.empty() && type.find("json") == type.npos && type.find("urlencoded") == type.npos)
    return body;
  std::optional<std::size_t> end;
  for (std::string_view rest = body; !rest.empty();) {
    const std::size_t start = body.size() - rest.size();
    std::string_view line = trim_lines(take_until(rest, '\n'));
    ++line_number_;
    if (!end && line.starts_with("###")) end = start;
    if (!end || line.empty() || is_comment(line)) continue;
    take_until(line, ' ');
    if (line.starts_with('/') || line.starts_with("{{") || line.find("://") != line.npos)
      fail("a second request starts here; save each in a file of its own");
    end.reset();
  }
  return body.substr(0, end.value_or(body.size()));
}

std::string_view SavedRequest::take_line(std::string_view& rest) {
  ++line_number_;
  const std::string_view line = take_until(rest, '\n');
  if (line.find('\0') != std::string_view::npos)
    fail("this is not UTF-8 text; save the file as UTF-8");
  if (without_last_line_ends(line).find('\r') != std::string_view::npos) {
    fail("its lines end with a bare CR; save the file with LF or CRLF");
  }
  return trim(without_last_line_ends(line));
}

void SavedRequest::read_request_line(std::string_view line) {
  method_ = take_until(line, ' ');
  line = trim(line);
  const std::string_view target = take_until(line, ' ');
  target_ = target;
  if (istarts_with(target, "http://") || istarts_with(target, "https://")) {
    target_.erase(0, target.find_first_of("/?", target.find("//") + 2));
    if (!target_.starts_with('/')) target_ = concat({"/", target_});
  }
  if (!http::is_http_token(method_) || !target_.starts_with('/') ||
      !(line.empty() || istarts_with(trim(line), "HTTP/"))) {
    fail("expected a request line, such as: POST /orders HTTP/1.1");
  }
}

void SavedRequest::read_header(std::string_view line) {
  const bool has_colon = line.find(':') != std::string_view::npos;
  const std::string_view name = take_until(line, ':');
  if (!has_colon || !http::is_http_token(name)) {
    fail("expected a header (Name: value), or an empty line before the body");
  }
  if (!http::is_reserved_header(name)) headers_.push_back({name, trim(line)});
}

void SavedRequest::read_body(std::string_view rest) {
  if (http::has_token(headers_, "Transfer-Encoding", "chunked")) {
    for (const std::string& chunks : spellings_of(rest)) {
      if (auto body = unchunked(chunks)) return body_.swap(*body);
    }
    note({path_, ": the body is not in chunks; taking it as it is"});
  } else if (const auto declared = http::find_header(headers_, "Content-Length")) {
    const auto length = parse_integer<std::size_t>(*declared);
    if (auto body = length ? of_length(rest, *length) : std::nullopt) return body_.swap(*body);
    note({path_, ": Content-Length does not fit the body; taking the whole body"});
  }
  const std::string_view type = http::find_header(headers_, "Content-Type").value_or("");
  if (formats::is_grpc(headers_)) {
    body_ = as_grpc_body(rest);
  } else if (!formats::is_utf8(rest)) {
    body_ = rest;
  } else if (istarts_with(type, "multipart/")) {
    body_ = with_line_ends(rest, "\r\n");
  } else if (istarts_with(type, "application/x-www-form-urlencoded")) {
    // A form escapes its own spaces.
    body_ = rest.substr(0, rest.find_last_not_of(" \t\r\n") + 1);
  } else {
    body_ = with_line_ends(without_last_line_ends(rest), "\n");
  }
}

void SavedRequest::fail(std::string_view cause) const {
  throw Exit(exit_usage, concat({path_, ":", std::to_string(line_number_), ": ", cause}));
}

}  // namespace onceguard::cli
