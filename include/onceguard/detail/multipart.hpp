#pragma once

#include <string>
#include <string_view>
#include <vector>

// Not part of the API: for adapters of frameworks that keep only the parts of a multipart body.
namespace onceguard::detail {

struct FormPart {
  std::string_view name;
  std::string_view file_name;
  std::string_view content_type;
  std::string_view content;
};

struct Multipart {
  std::string content_type;
  std::string body;
};

Multipart write_multipart(const std::vector<FormPart>& parts);

}  // namespace onceguard::detail
