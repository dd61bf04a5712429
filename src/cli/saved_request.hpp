#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "http/message.hpp"

namespace onceguard::cli {

// An HTTP request in a file: captured from the wire, or typed in an editor, which may add a byte
// order mark, change the line ends and add a last one.
class SavedRequest {
 public:
  // Throws Exit, naming the file and the line.
  explicit SavedRequest(std::string path);
  SavedRequest(const SavedRequest&) = delete;
  SavedRequest& operator=(const SavedRequest&) = delete;

  http::RequestView view(std::string_view peer_address) const {
    return {method_, target_, headers_, body_, peer_address};
  }

 private:
  std::string_view take_line(std::string_view& rest);
  void read_request_line(std::string_view line);
  void read_header(std::string_view line);
  std::string_view without_separator(std::string_view body);
  void read_body(std::string_view rest);
  [[noreturn]] void fail(std::string_view cause) const;

  const std::string path_;
  std::string bytes_;
  std::size_t line_number_ = 0;
  std::string_view method_;
  std::string target_;
  std::vector<http::Header> headers_;
  std::string body_;
};

}  // namespace onceguard::cli
