#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "http/head.hpp"

namespace onceguard::h2 {

// The fields of the header block that is being received, pseudo-headers included.
class Fields {
 public:
  void add(std::string_view name, std::string_view value);
  void clear();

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
