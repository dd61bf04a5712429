#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace onceguard::verify {

// A string, number or boolean in a JSON document.
struct Leaf {
  std::string pointer;
  std::vector<std::string> steps;
  std::string text;
};

// Empty unless the text is JSON.
std::vector<Leaf> leaves_of(std::string_view json);

// Returns whether the text had any.
bool replace_all(std::string& text, std::string_view old, std::string_view replacement);

}  // namespace onceguard::verify
