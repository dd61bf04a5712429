#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "http/head.hpp"

namespace onceguard::h1 {

class Scanner;

// Reads one HTTP/1 message after another. It refuses whatever servers frame in different ways: a
// line that does not end in CRLF, lengths that conflict, and any Transfer-Encoding but a single
// "chunked" in HTTP/1.1. A request's trailers are checked and dropped.
class Parser {
 public:
  enum class Kind { request, answer };
  enum class Event { need_more, head, body, end, malformed, too_large };

  struct Step {
    Event event = Event::need_more;
    std::size_t consumed = 0;
    std::string_view body;
  };

  // `head_limit` also bounds a chunk's header, and the trailers.
  Parser(Kind kind, std::size_t head_limit) : kind_(kind), head_limit_(head_limit) {}

  // Pass all unconsumed input. A message is head, any number of body, then end.
  Step next(std::string_view input);
  // After Event::head.
  http::Head take_head() { return std::move(head_); }
  // After an answer's Event::end: whether take_head() gives its trailers.
  bool has_trailers() const { return has_trailers_; }
  // After Event::head: whether another message may follow this one.
  bool keeps_alive() const { return keeps_alive_; }
  // After Event::malformed: what is wrong. It never quotes the input.
  const char* flaw() const { return flaw_; }

  // Set this while the answers are to a HEAD request.
  void expect_no_body(bool no_body) { no_body_ = no_body; }
  // Whether the body being read ends where the connection does.
  bool ends_at_close() const { return state_ == State::until_close; }

 private:
  enum class State { head, sized, until_close, chunk_line, chunk, chunk_end, trailers };

  // Each reads one piece and moves to the next state, or returns what is wrong.
  const char* read_head(Scanner& scanner);
  const char* read_chunk_line(Scanner& scanner);
  const char* read_trailers(Scanner& scanner);

  Step read_lines(std::string_view input);
  Step read_body(std::string_view input);

  Kind kind_;
  std::size_t head_limit_;
  State state_ = State::head;
  http::Head head_;
  // What is still to come of a sized body or a chunk.
  std::uint64_t left_ = 0;
  // How much of an unfinished head, chunk line or trailers has been seen.
  std::size_t seen_ = 0;
  const char* flaw_ = nullptr;
  bool no_body_ = false;
  bool keeps_alive_ = false;
  bool has_trailers_ = false;
};

}  // namespace onceguard::h1
