#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "observe/endpoint.hpp"

namespace onceguard::observe {

// A bounded number of endpoints. A slug or a user's name in a path looks like any word, so it is
// known for a value only once many words have been seen in its place. See fold().
class EndpointTable {
 public:
  static constexpr std::size_t capacity = 2000;

  // Makes it if it is new. Null if the table is full. Valid until fold() or make_room().
  Endpoint* find(NameView name);

  // How much it takes for the words in one place of a path to count as values.
  enum class Proof {
    // Many follow a plural, in paths that are otherwise alike, as in /users/ada/follow.
    sure,
    // Or most of them were seen only once or by one caller each. That is also how a large API
    // looks in its first seconds. Or one caller has a word where others have a value.
    likely,
  };

  // Merges the endpoints that differ only in such values, forgets the values, and folds those of
  // later requests too.
  void fold(Proof proof);
  // Drops the least used endpoints, and returns the number of their requests.
  Count make_room();

  std::size_t size() const { return endpoints_.size(); }
  auto begin() { return endpoints_.begin(); }
  auto end() { return endpoints_.end(); }

 private:
  // False if no path has that many segments.
  bool fold_at(std::size_t position, Proof proof);
  bool stands_among_values(const Endpoint& endpoint, std::string_view folded_path) const;
  std::string folded(NameView name) const;

  std::unordered_map<Hash, Endpoint> endpoints_;
  // The places that are known to hold values.
  std::unordered_set<Hash> variable_places_;
};

}  // namespace onceguard::observe
