#include "http/h1/parser.hpp"

#include "base/text.hpp"
#include "http/h1/scanner.hpp"

namespace onceguard::h1 {
namespace {

// What is wrong with the input, or null.
using Flaw = const char*;

[[gnu::always_inline]] inline Flaw end_line(Scanner& scanner, Flaw otherwise) {
  if (scanner.skip("\r\n")) return nullptr;
  return scanner.skip("\r") ? "bad line ending" : otherwise;
}

bool read_version(Scanner& scanner, http::Head& head) {
  head.version = scanner.skip("HTTP/1.1") ? "1.1" : scanner.skip("HTTP/1.0") ? "1.0" : "";
  return !head.version.empty();
}

Flaw read_request_line(Scanner& scanner, http::Head& head) {
  head.method = scanner.token();
  if (!scanner.skip(" ") || head.method.empty()) return "bad method";
  head.target = scanner.word();
  if (!scanner.skip(" ") || head.target.empty()) return "bad target";
  return read_version(scanner, head) && scanner.skip("\r\n") ? nullptr : "bad version";
}

Flaw read_status_line(Scanner& scanner, http::Head& head) {
  if (!read_version(scanner, head) || !scanner.skip(" ")) return "bad version";
  const std::string_view status = scanner.word();
  // Some servers send neither a reason nor the space before it.
  if (scanner.skip(" ")) head.reason = scanner.text();
  head.status = status.size() == 3 ? parse_integer<int>(status).value_or(0) : 0;
  return head.status < 100 ? "bad status" : end_line(scanner, "bad reason");
}

// Reads up to and including the empty line. A folded value is joined with spaces.
Flaw read_fields(Scanner& scanner, http::Head& head) {
  constexpr std::size_t longest_folded = 4096;
  while (!scanner.skip("\r\n")) {
    auto& [name, value] = head.headers.emplace_back();
    name = scanner.token();
    if (!scanner.skip(":") || name.empty()) return "bad field";
    scanner.skip_blanks();
    value = scanner.text();
    if (value.ends_with(' ') || value.ends_with('\t')) value = trim(value);
    if (const Flaw flaw = end_line(scanner, "bad value")) return flaw;
    for (std::string* joined = nullptr; scanner.skip_blanks();) {
      if (joined == nullptr) joined = &head.rewritten.emplace_front(value);
      if (const std::string_view more = trim(scanner.text()); !more.empty())
        append(*joined, {joined->empty() ? "" : " ", more});
      if (const Flaw flaw = end_line(scanner, "bad value")) return flaw;
      if (joined->size() > longest_folded) return "header limit exceeded";
      value = *joined;
    }
  }
  return nullptr;
}

// What the headers say about the body and the connection.
struct Framing {
  std::optional<std::uint64_t> length;
  bool chunked = false;
  bool says_close = false;
  bool says_keep_alive = false;

  Flaw read(http::Headers headers) {
    for (auto [name, value] : headers) {
      if (iequals(name, "Transfer-Encoding")) {
        if (chunked || length || !iequals(value, "chunked")) return "bad Transfer-Encoding";
        chunked = true;
      } else if (iequals(name, "Content-Length")) {
        if (chunked || value.empty() || value.ends_with(',')) return "bad Content-Length";
        while (!value.empty()) {
          const auto one = parse_integer<std::uint64_t>(trim(take_until(value, ',')));
          if (!one) return "bad Content-Length";
          if (length && length != one) return "multiple Content-Length";
          length = one;
        }
      } else if (iequals(name, "Connection") || iequals(name, "Proxy-Connection")) {
        while (!value.empty()) {
          const std::string_view option = trim(take_until(value, ','));
          if (!option.empty() && !http::is_http_token(option)) return "bad value";
          says_close |= iequals(option, "close");
          says_keep_alive |= iequals(option, "keep-alive");
        }
      }
    }
    return nullptr;
  }
};

// Gives the head its own copy of `text`, and moves the views that point into it.
void keep_text(std::string_view text, http::Head& head) {
  head.text = std::make_unique_for_overwrite<char[]>(text.size());
  head.text_size = text.copy(head.text.get(), text.size());
  const auto move = [&](std::string_view& view) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(view.data()) -
                                  reinterpret_cast<std::uintptr_t>(text.data());
    if (offset < text.size()) view = {head.text.get() + offset, view.size()};
  };
  for (std::string_view* view : {&head.method, &head.target, &head.reason}) move(*view);
  for (http::Header& header : head.headers) {
    move(header.name);
    move(header.value);
  }
}

// Any number of ";name", ";name=token" and ";name="text"", with blanks between their parts.
bool are_chunk_extensions(std::string_view text) {
  if (text.ends_with(' ') || text.ends_with('\t')) return false;
  for (Scanner scanner{text}; !scanner.rest().empty();) {
    const auto skip_sign = [&scanner](std::string_view sign) {
      scanner.skip_blanks();
      const bool found = scanner.skip(sign);
      scanner.skip_blanks();
      return found;
    };
    if (!skip_sign(";") || scanner.token().empty()) return false;
    if (!skip_sign("=") || !scanner.token().empty()) continue;
    if (!scanner.skip("\"")) return false;
    while (!scanner.skip("\"")) {
      scanner.skip("\\");
      if (scanner.rest().empty()) return false;
      scanner.skip(scanner.rest().substr(0, 1));
    }
  }
  return true;
}

}  // namespace

Flaw Parser::read_head(Scanner& scanner) {
  constexpr std::size_t usual_header_count = 16;
  const char* const start = scanner.rest().data();
  const bool is_request = kind_ == Kind::request;
  head_ = {};
  has_trailers_ = false;
  head_.headers.reserve(usual_header_count);
  Framing framing;
  Flaw flaw = is_request ? read_request_line(scanner, head_) : read_status_line(scanner, head_);
  if (flaw == nullptr) flaw = read_fields(scanner, head_);
  if (flaw == nullptr) flaw = framing.read(head_.headers);
  if (flaw != nullptr) return flaw;
  const bool is_http11 = head_.version == "1.1";
  if (framing.chunked && !is_http11) return "bad Transfer-Encoding";
  keep_text({start, scanner.rest().data()}, head_);

  const int status = head_.status;
  const bool never_has_body = no_body_ || status / 100 == 1 || status == 204 || status == 304;
  left_ = never_has_body ? 0 : framing.length.value_or(0);
  state_ = State::sized;
  if (!never_has_body && !framing.length && !is_request) state_ = State::until_close;
  if (!never_has_body && framing.chunked) state_ = State::chunk_line;
  head_.content_length = framing.length;
  head_.has_body = state_ != State::sized || left_ > 0;
  keeps_alive_ = !ends_at_close() && (is_http11 ? !framing.says_close : framing.says_keep_alive);
  return nullptr;
}

Flaw Parser::read_chunk_line(Scanner& scanner) {
  if (state_ == State::chunk_end && !scanner.skip("\r\n")) return "bad chunk";
  const std::string_view line = scanner.text();
  if (const Flaw flaw = end_line(scanner, "bad chunk")) return flaw;
  const char* const end = line.data() + line.size();
  const auto [after_size, error] = std::from_chars(line.data(), end, left_, 16);
  if (error != std::errc{}) return "bad chunk";
  if (!are_chunk_extensions({after_size, end})) return "bad chunk extension";
  state_ = left_ > 0 ? State::chunk : State::trailers;
  return nullptr;
}

Flaw Parser::read_trailers(Scanner& scanner) {
  const char* const start = scanner.rest().data();
  http::Head trailers;
  if (const Flaw flaw = read_fields(scanner, trailers)) return flaw;
  if (const Flaw flaw = Framing{.chunked = true}.read(trailers.headers)) return flaw;
  state_ = State::sized;
  has_trailers_ = kind_ == Kind::answer && !trailers.headers.empty();
  if (!has_trailers_) return nullptr;
  keep_text({start, scanner.rest().data()}, trailers);
  head_ = std::move(trailers);
  return nullptr;
}

// Reads a head, a chunk line or the trailers. Until it is whole, each try begins at its start.
Parser::Step Parser::read_lines(std::string_view input) {
  input = input.substr(0, head_limit_);
  const bool is_head = state_ == State::head;
  const bool is_chunk_line = !is_head && state_ != State::trailers;
  // Long input is read again only once its end has come, so that a slow sender costs little.
  constexpr std::size_t longest_reread = 1024;
  if (seen_ < longest_reread ||
      input.find(is_chunk_line ? "\r\n" : "\r\n\r\n", seen_ - 3) != std::string_view::npos) {
    Scanner scanner{input};
    flaw_ = is_head         ? read_head(scanner)
            : is_chunk_line ? read_chunk_line(scanner)
                            : read_trailers(scanner);
    if (flaw_ == nullptr) {
      seen_ = 0;
      return {is_head ? Event::head : Event::need_more, input.size() - scanner.rest().size()};
    }
    head_ = {};
    if (!scanner.ran_out()) return {Event::malformed};
  }
  seen_ = input.size();
  return {input.size() < head_limit_ ? Event::need_more : Event::too_large};
}

Parser::Step Parser::read_body(std::string_view input) {
  if (state_ == State::sized && left_ == 0) {
    state_ = State::head;
    return {Event::end};
  }
  if (!ends_at_close()) {
    input = input.substr(0, left_);
    left_ -= input.size();
    if (state_ == State::chunk && left_ == 0) state_ = State::chunk_end;
  }
  return {input.empty() ? Event::need_more : Event::body, input.size(), input};
}

Parser::Step Parser::next(std::string_view input) {
  std::size_t consumed = 0;
  if (state_ == State::head) {
    // Some clients end a body with an empty line that belongs to no message.
    while (input.substr(consumed).starts_with("\r\n")) consumed += 2;
    if (std::string_view{"\r"}.starts_with(input.substr(consumed)))
      return {Event::need_more, consumed};
  }
  for (;;) {
    const bool is_body = state_ == State::sized || state_ == State::chunk || ends_at_close();
    Step step = is_body ? read_body(input.substr(consumed)) : read_lines(input.substr(consumed));
    // A chunk line and the trailers are no event of their own.
    const bool goes_on = step.event == Event::need_more && step.consumed > 0;
    step.consumed = consumed += step.consumed;
    if (!goes_on) return step;
  }
}

}  // namespace onceguard::h1
