#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "policy/rules.hpp"

namespace onceguard::c_api {

// The arguments of onceguard_open().
struct Settings {
  // A file's path in it is absolute, so that a child that changes its directory opens the same one.
  std::string url;
  std::shared_ptr<const policy::Rules> rules;
  Duration close_timeout = std::chrono::seconds{5};
};

// Throws stores::OpenError or api::BadField.
Settings read_settings(std::string_view url, std::string_view options);

}  // namespace onceguard::c_api
