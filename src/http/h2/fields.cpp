#include "http/h2/fields.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "base/text.hpp"

namespace onceguard::h2 {
namespace {

constexpr std::size_t usual_block_size = 512;
constexpr std::size_t kept_block_size = 4 << 10;

struct FieldSizes {
  std::uint32_t name;
  std::uint32_t value;
};

http::Header take_field(const char*& at) {
  FieldSizes sizes{};
  std::memcpy(&sizes, at, sizeof sizes);
  const char* const name = at + sizeof sizes;
  at = name + sizes.name + sizes.value;
  return {{name, sizes.name}, {name + sizes.name, sizes.value}};
}

void read_pseudo_header(const http::Header& field, http::Head& head) {
  if (field.name == ":method") head.method = field.value;
  if (field.name == ":path") head.target = field.value;
  if (field.name == ":status") head.status = parse_integer<int>(field.value).value_or(0);
  if (field.name == ":authority") head.headers.push_back({"host", field.value});
}

void join_cookies(http::Head& head) {
  const auto is_cookie = [](const http::Header& header) { return header.name == "cookie"; };
  const auto first = std::ranges::find_if(head.headers, is_cookie);
  std::string& joined = head.rewritten.emplace_front();
  for (const http::Header& header : head.headers) {
    if (is_cookie(header) && !header.value.empty())
      append(joined, {joined.empty() ? "" : "; ", header.value});
  }
  first->value = joined;
  head.headers.erase(std::remove_if(first + 1, head.headers.end(), is_cookie), head.headers.end());
}

}  // namespace

void Fields::add(std::string_view name, std::string_view value) {
  const FieldSizes sizes{static_cast<std::uint32_t>(name.size()),
                         static_cast<std::uint32_t>(value.size())};
  const std::size_t end = used_ + sizeof sizes + name.size() + value.size();
  if (end > text_.size()) text_.resize(std::max(usual_block_size, end + end / 2));
  char* const at = &text_[used_];
  std::memcpy(at, &sizes, sizeof sizes);
  name.copy(at + sizeof sizes, name.size());
  value.copy(at + sizeof sizes + name.size(), value.size());
  used_ = end;
  ++count_;
}

void Fields::clear() {
  used_ = count_ = 0;
  if (text_.size() > kept_block_size) std::string{}.swap(text_);
}

http::Head Fields::to_head() const {
  http::Head head{.version = "2"};
  head.text = std::make_unique_for_overwrite<char[]>(used_);
  head.text_size = text_.copy(head.text.get(), used_);
  head.headers.reserve(count_);
  int cookies = 0;
  const char* at = head.text.get();
  for (std::size_t left = count_; left > 0; --left) {
    http::Header field = take_field(at);
    if (field.name.starts_with(':')) {
      read_pseudo_header(field, head);
      continue;
    }
    if (!field.value.empty() && (field.value.front() <= ' ' || field.value.back() <= ' '))
      field.value = trim(field.value);
    // A Host that differs from :authority stays, and is refused as a second one.
    if (field.name == "host" && http::find_header(head.headers, "host") == field.value) continue;
    if (field.name == "content-length")
      head.content_length = parse_integer<std::uint64_t>(field.value);
    if (field.name == "cookie") ++cookies;
    head.headers.push_back(field);
  }
  if (cookies > 1) join_cookies(head);
  return head;
}

}  // namespace onceguard::h2
