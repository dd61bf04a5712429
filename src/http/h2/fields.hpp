#pragma once

#include <nghttp2/nghttp2.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "http/head.hpp"

namespace onceguard::h2 {

// The fields of one header block, pseudo-headers included, in one buffer.
class Fields {
 public:
  void add(std::string_view name, std::string_view value);
  void add(std::string_view name, std::uint64_t number);
  void clear();
  bool empty() const { return count_ == 0; }

  // For nghttp2 to copy. Valid until these change, or this thread's next call.
  std::span<const nghttp2_nv> to_pairs() const;

  // The head that HTTP/1.1 would have brought, so that a request has one identity in both:
  // :authority becomes Host, cookies are joined, and values lose the blanks around them.
  http::Head to_head() const;

 private:
  // Each field is the sizes of its name and value, and then those two.
  std::string text_;
  std::size_t used_ = 0;
  std::size_t count_ = 0;
};

}  // namespace onceguard::h2
