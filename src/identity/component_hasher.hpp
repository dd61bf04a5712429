#pragma once

#include <array>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "base/varint.hpp"
#include "identity/identity.hpp"

namespace onceguard::identity {

// Hashes what goes into a caller or a fingerprint and, if asked to, lists it as well.
class ComponentHasher {
 public:
  ComponentHasher(Component::Role role, std::vector<Component>* list) : role_(role), list_(list) {}

  bool lists() const { return list_ != nullptr; }

  ComponentHasher& add(std::string_view bytes) {
    hasher_.add(bytes);
    return *this;
  }

  // The length as a varint, then the bytes.
  [[gnu::noinline]] ComponentHasher& add_field(std::string_view bytes) {
    std::array<char, longest_varint> length;
    return add({length.data(), write_varint(length.data(), bytes.size())}).add(bytes);
  }

  void list(std::initializer_list<std::string_view> label, std::string_view value) const {
    if (lists()) add_to_list(label, value);
  }

  Digest finish() { return hasher_.finish(); }

 private:
  [[gnu::cold]] void add_to_list(std::initializer_list<std::string_view> label,
                                 std::string_view value) const {
    const Digest digest = Hasher{}.add(value).finish();
    list_->push_back({role_, concat(label), to_hex(bytes_of(digest).substr(0, 4))});
  }

  Hasher hasher_;
  Component::Role role_;
  std::vector<Component>* list_;
};

}  // namespace onceguard::identity
