#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/crypto.hpp"
#include "http/streams.hpp"
#include "observe/census.hpp"

namespace onceguard::observe {

// Follows one write that is to be compared, from its head to its end. It only watches.
class Sighting {
 public:
  // Counts the write, and returns null unless it is to be compared. `body_size` is what it
  // declares. All that is passed must outlive the sighting.
  static std::unique_ptr<Sighting> begin(Census& census, std::string_view service,
                                         const http::RequestView& request,
                                         std::optional<std::uint64_t> body_size, TimePoint now);

  Sighting(Census& census, std::string_view service, const http::RequestView& request,
           TimePoint started);

  void on_request_body(std::string_view piece);
  void on_request_end(const policy::Rules& rules);
  void on_answer_head(const http::AnswerHead& head);
  void on_answer_body(std::string_view piece);
  void on_answer_trailers(http::Headers trailers);
  // The last call. `route` is empty if none took the request.
  void end(std::string_view route, bool was_stopped);

 private:
  Census& census_;
  const std::string service_;
  const http::RequestView request_;
  Budget::Share share_;
  std::string body_;
  // The body is too large, or too many others are held.
  bool lacks_body_ = false;
  std::optional<Reading> reading_;
  Result result_;
  http::Headers answer_headers_;
  Hasher answer_;
  std::size_t answer_size_ = 0;
};

}  // namespace onceguard::observe
