#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "http/path.hpp"

namespace onceguard::policy {

// A tree of path segments that narrows many routes down to the few that may match a path.
class RouteIndex {
 public:
  // Numbers must be added in rising order.
  void add(const http::PathPattern& pattern, std::size_t number);

  // The lowest number below `limit` that may match the normalised path and for which `matches` is
  // true. Else `limit`.
  template <class Matches>
  std::size_t first(std::string_view path, std::size_t limit, const Matches& matches,
                    std::size_t at = 0) const {
    const Node& node = nodes_[at];
    const auto lower_to_first_of = [&](const std::vector<std::size_t>& numbers) {
      for (const std::size_t number : numbers) {
        if (number >= limit) return;
        if (matches(number)) limit = number;
      }
    };
    lower_to_first_of(node.open_ended);
    if (path.empty()) {
      lower_to_first_of(node.ending);
      return limit;
    }
    const std::string_view segment = path.substr(1, path.find('/', 1) - 1);
    path.remove_prefix(segment.size() + 1);
    const auto fixed = node.fixed.find(segment);
    if (fixed != node.fixed.end()) limit = first(path, limit, matches, fixed->second);
    return node.varying != 0 ? first(path, limit, matches, node.varying) : limit;
  }

 private:
  // Some routes ignore the letter case.
  struct Before {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const {
      if (a.size() != b.size()) return a.size() < b.size();
      return !iequals(a, b) && std::ranges::lexicographical_compare(
                                   a, b, [](char x, char y) { return to_lower(x) < to_lower(y); });
    }
  };

  struct Node {
    // Children, by their place in nodes_. The root is nobody's.
    std::map<std::string, std::size_t, Before> fixed;
    std::size_t varying = 0;
    std::vector<std::size_t> ending;
    std::vector<std::size_t> open_ended;
  };

  std::vector<Node> nodes_{1};
};

}  // namespace onceguard::policy
