#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "stores/backend.hpp"

// Both functions take any URL that has been checked, and treat only those of SQLite specially.
namespace onceguard::c_api {

std::string with_absolute_path(std::string_view url);

// The host may have its own copy of SQLite. Two copies in one process do not see each other's
// locks, and one's close() drops the other's. So this throws stores::OpenError for a file that the
// host has open. Hold process_mutex().
std::unique_ptr<stores::Backend> open_unless_the_host_has(std::string_view url);

}  // namespace onceguard::c_api
