#pragma once

#include <cstddef>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace onceguard::recovery {

// A bounded set of record ids, which are taken out in random order. Gateways that have found the
// same records then work on different ones, and no record is always last.
class Backlog {
 public:
  static constexpr std::size_t most_kept = 10'000;

  // When it is full, a random id makes room. A later scan finds that one again.
  void add(const std::string& id, std::minstd_rand& random) {
    if (ids_.contains(id)) return;
    if (places_.size() == most_kept) take(random);
    places_.push_back(ids_.insert(id).first);
  }

  // It must not be empty.
  std::string take(std::minstd_rand& random) {
    std::swap(places_[random() % places_.size()], places_.back());
    std::string id = std::move(ids_.extract(places_.back()).value());
    places_.pop_back();
    return id;
  }

  bool empty() const { return ids_.empty(); }

 private:
  std::set<std::string> ids_;
  std::vector<std::set<std::string>::iterator> places_;
};

}  // namespace onceguard::recovery
