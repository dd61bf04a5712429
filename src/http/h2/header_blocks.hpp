#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace onceguard::h2 {

// A queue of header blocks to send, in HPACK's plain form: no Huffman code and no table.
// Compressing them takes a fifth of a request's CPU time, and a table would mix the secrets of all
// the callers on a connection.
class HeaderBlocks {
 public:
  // To the newest block. The name is put in lower case.
  void add(std::string_view name, std::string_view value);
  void add(std::string_view name, std::uint64_t number);
  // Ends the newest block.
  void seal();
  // Whether no field has been added, and no block is waiting.
  bool empty() const { return end_ == begin_; }
  // The oldest block, which must be sealed. Valid until the next add().
  std::string_view take();

 private:
  using Size = std::uint32_t;

  void grow(std::size_t needed);
  char* make_room(std::size_t size);

  // Each block follows its size.
  std::unique_ptr<char[]> bytes_;
  Size capacity_ = 0;
  Size begin_ = 0;
  Size newest_ = 0;
  Size end_ = 0;
};

// Appends a HEADERS frame whose block goes on with `more`, and CONTINUATION frames if that needs
// them. `frame` is whole, and has neither padding nor a priority.
void append_extended_frame(std::string& out, std::string_view frame, std::string_view more);

}  // namespace onceguard::h2
