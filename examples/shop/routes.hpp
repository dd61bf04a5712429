#pragma once

#include "options.hpp"
#include "shop.hpp"

namespace httplib {
class Server;
}

namespace shop {

// Opens the entry guards' store, if they are on. The shop must outlive the server.
void add_routes(httplib::Server& server, Shop& shop, const Options& options);

}  // namespace shop
