#pragma once

#include <string>
#include <string_view>

// A template is a path with "{}" in place of each value, such as "/orders/{}/pay".
namespace onceguard::observe {

inline constexpr std::string_view value_mark = "{}";

// Appends the template of a normalised path, going by the look of each segment alone. False if it
// is too long to be an endpoint's.
bool append_template(std::string& out, std::string_view path);

// Whether the segment names a collection, as "users" does, so that a member's name may follow it.
bool is_plural(std::string_view segment);

// The first word that stands where a collection's member would, as in "/users/ada/follow". Empty if
// there is none.
std::string_view likely_value_in(std::string_view path_template);

// As a route's `match` writes it: "/orders/{id}/items/{id2}".
std::string with_named_values(std::string_view path_template);

}  // namespace onceguard::observe
