#pragma once

#include <array>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "base/varint.hpp"
#include "request/identity.hpp"

namespace onceguard::request {

// Hashes what goes into a caller or a fingerprint and, if asked to, lists it as well.
class Recipe {
 public:
  Recipe(Ingredient::Role role, std::vector<Ingredient>* list) : role_(role), list_(list) {}

  bool lists() const { return list_ != nullptr; }

  Recipe& add(std::string_view bytes) {
    hasher_.add(bytes);
    return *this;
  }

  // The length as a varint, then the bytes.
  Recipe& add_field(std::string_view bytes) {
    std::array<char, longest_varint> length;
    return add({length.data(), write_varint(length.data(), bytes.size())}).add(bytes);
  }

  void list(std::initializer_list<std::string_view> label, std::string_view value) const {
    if (!lists()) return;
    const Digest digest = Hasher{}.add(value).finish();
    list_->push_back({role_, concat(label), to_hex(bytes_of(digest).substr(0, 4))});
  }

  Digest finish() { return hasher_.finish(); }

 private:
  Hasher hasher_;
  Ingredient::Role role_;
  std::vector<Ingredient>* list_;
};

}  // namespace onceguard::request
