#pragma once

#include "admin/context.hpp"
#include "config/config.hpp"
#include "wire/simple_server.hpp"

namespace onceguard::admin {

// Checks the request's token and passes it to its handler.
void route(Context& context, const config::Admin& tokens, const http::RequestView& request,
           const wire::SimpleServer::Respond& respond);

}  // namespace onceguard::admin
