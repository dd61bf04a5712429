#include "verify/leaves.hpp"

#include "base/text.hpp"
#include "formats/json_tree.hpp"

namespace onceguard::verify {
namespace {

using formats::JsonTree;

void collect(const JsonTree& tree, const Leaf& place, std::vector<Leaf>& leaves) {
  if (!tree.is_container() && tree.kind != JsonTree::Kind::null)
    leaves.push_back({place.pointer, place.steps, tree.text});
  for (const JsonTree& child : tree.children) {
    Leaf below = place;
    std::string step = below.steps.emplace_back(
        tree.kind == JsonTree::Kind::object ? child.name
                                            : std::to_string(&child - tree.children.data()));
    replace_all(step, "~", "~0");
    replace_all(step, "/", "~1");
    append(below.pointer, {"/", step});
    collect(child, below, leaves);
  }
}

}  // namespace

std::vector<Leaf> leaves_of(std::string_view json) {
  constexpr std::size_t deepest = 64;
  std::vector<Leaf> leaves;
  collect(formats::parse_json(json, deepest).root, {}, leaves);
  return leaves;
}

bool replace_all(std::string& text, std::string_view old, std::string_view replacement) {
  bool was_found = false;
  for (auto at = text.find(old); at != text.npos; at = text.find(old, at + replacement.size())) {
    text.replace(at, old.size(), replacement);
    was_found = true;
  }
  return was_found;
}

}  // namespace onceguard::verify
