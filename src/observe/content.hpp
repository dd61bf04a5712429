#pragma once

#include <string>
#include <string_view>

#include "observe/reading.hpp"

namespace onceguard::observe {

// Fills in a reading's content, marks and key from a request's fields, in whatever order they come.
class Content {
 public:
  // `place` is a hash of the method and the path. The reading must have its caller.
  Content(Reading& reading, Hash place) : reading_(reading), place_(place) {
    reading.content = place;
  }

  // `field` is a hash of where the value stands.
  void add(Hash field, std::string_view value) {
    reading_.content += combine(combine(place_, field), value);
  }
  // Adds a field that has a role. Past most_marks, it counts as content.
  void mark(std::string source, FieldRole role, std::string_view value);
  // A field of a query or a form. `kind` is "query:" or "form:".
  void add_field(std::string_view kind, std::string_view name, std::string_view value);
  // The first one counts.
  void add_key(std::string source, std::string_view value);
  void add_to_shape(std::string_view name) { reading_.shape |= Hash{1} << combine(0, name) % 64; }

 private:
  void add_mark(std::string source, FieldRole role, std::string_view value);

  Reading& reading_;
  const Hash place_;
};

}  // namespace onceguard::observe
