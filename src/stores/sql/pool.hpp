#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stores/backend.hpp"
#include "stores/sql/session.hpp"
#include "stores/url.hpp"

namespace onceguard::stores::sql {

// The URL's `timeout`: how long a command may take. Throws OpenError.
Duration take_timeout(UrlSettings& settings);

// A backend with a worker thread for each session. A worker runs all the commands that wait as one
// transaction. Destroying the backend finishes the waiting ones, if the database answers.
std::unique_ptr<Backend> make_pool(std::string printable_url,
                                   std::vector<std::unique_ptr<Session>> sessions,
                                   Duration timeout);

}  // namespace onceguard::stores::sql
