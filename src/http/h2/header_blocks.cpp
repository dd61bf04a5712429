#include "http/h2/header_blocks.hpp"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "base/text.hpp"
#include "base/varint.hpp"

namespace onceguard::h2 {
namespace {

// RFC 7541, sections 5.1 and 5.2.
char* write_length(char* at, std::size_t length) {
  constexpr std::size_t most_in_prefix = 127;
  *at++ = static_cast<char>(std::min(length, most_in_prefix));
  return length < most_in_prefix ? at : write_varint(at, length - most_in_prefix);
}

// Copies a word at a time, since a copy that is then changed in place stalls the processor.
char* write_in_lower_case(char* at, std::string_view name) {
  all_words(name.size(), [&]<class Word>(Word, std::size_t from) {
    const Word letters = word_in_lower_case<Word>(&name[from]);
    std::memcpy(at + from, &letters, sizeof letters);
    return true;
  });
  return at + name.size();
}

}  // namespace

void HeaderBlocks::grow(std::size_t needed) {
  constexpr std::size_t usual_size = 448;
  capacity_ = std::max(usual_size, 2 * needed);
  auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
  std::copy_n(bytes_.get(), end_, larger.get());
  bytes_ = std::move(larger);
}

inline char* HeaderBlocks::make_room(std::size_t size) {
  if (empty()) begin_ = newest_ = end_ = 0;
  const Size start = end_ == newest_ ? end_ + sizeof(Size) : end_;
  if (start + size > capacity_) [[unlikely]]
    grow(start + size);
  end_ = start;
  return &bytes_[end_];
}

void HeaderBlocks::add(std::string_view name, std::string_view value) {
  constexpr std::size_t most_beside_the_text = 24;
  constexpr char literal_without_indexing = 0;
  char* at = make_room(name.size() + value.size() + most_beside_the_text);
  *at = literal_without_indexing;
  at = write_length(at + 1, name.size());
  at = write_length(write_in_lower_case(at, name), value.size());
  end_ = at + value.copy(at, value.size()) - bytes_.get();
}

void HeaderBlocks::add(std::string_view name, std::uint64_t number) {
  std::array<char, 20> digits;
  add(name, {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
}

void HeaderBlocks::seal() {
  make_room(0);
  const Size size = end_ - newest_ - sizeof(Size);
  std::memcpy(&bytes_[newest_], &size, sizeof size);
  newest_ = end_;
}

std::string_view HeaderBlocks::take() {
  Size size = 0;
  std::memcpy(&size, &bytes_[begin_], sizeof size);
  begin_ += sizeof size + size;
  return {&bytes_[begin_ - size], size};
}

void append_extended_frame(std::string& out, std::string_view frame, std::string_view more) {
  // Every peer takes frames of this size.
  constexpr std::size_t largest_payload = 16 << 10;
  // Three bytes of length, the type, the flags and the stream's id.
  std::array<char, 9> start{};
  std::string_view first = frame.substr(frame.copy(start.data(), start.size()));
  do {
    const std::string_view piece = more.substr(0, largest_payload - first.size());
    more.remove_prefix(piece.size());
    const std::size_t size = first.size() + piece.size();
    start[1] = static_cast<char>(size >> 8);
    start[2] = static_cast<char>(size);
    if (!more.empty()) start[4] &= ~NGHTTP2_FLAG_END_HEADERS;
    out.append(start.data(), start.size()).append(first).append(piece);
    first = {};
    start[3] = NGHTTP2_CONTINUATION;
    start[4] = NGHTTP2_FLAG_END_HEADERS;
  } while (!more.empty());
}

}  // namespace onceguard::h2
