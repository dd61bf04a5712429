#include "admin/listener/router.hpp"

#include <array>

#include "admin/listener/console.hpp"
#include "admin/listener/handlers.hpp"
#include "api/routing.hpp"

namespace onceguard::admin {
namespace {

using Operation = api::Operation<Context>;

constexpr std::array operations{
    Operation{"GET", "/healthz", handlers::health},
    Operation{"GET", "/readyz", handlers::readiness},
    Operation{"GET", "/metrics", handlers::metrics},
    Operation{"GET", "/v1/status", handlers::status},
    Operation{"GET", "/v1/endpoints", handlers::endpoints},
    Operation{"GET", "/v1/suggestion", handlers::suggestion},
    Operation{"GET", "/v1/held", handlers::held},
    Operation{"GET", "/v1/audit", handlers::audit_trail},
    Operation{"GET", "/v1/records", handlers::list},
    Operation{"POST", "/v1/lookup", handlers::look_up},
    Operation{"POST", "/v1/resolve", handlers::resolve},
    Operation{"GET", "/v1/records/{id}", handlers::show},
    Operation{"DELETE", "/v1/records/{id}", handlers::release_record},
    Operation{"POST", "/v1/records/{id}/done", handlers::mark_done},
    Operation{"POST", "/v1/records/{id}/erase", handlers::erase},
};

std::optional<http::Answer> refusal_for(const config::AdminToken* token, std::string_view method,
                                        std::string_view path) {
  if (!api::is_under(path, "/v1")) return std::nullopt;
  if (token == nullptr) return api::unauthorized();
  const bool only_reads = method == "GET" || method == "HEAD" || path == "/v1/lookup";
  if (token->role != config::Role::read || only_reads) return std::nullopt;
  return api::problem(403, "forbidden", "This token may only read.");
}

}  // namespace

const config::AdminToken* token_of(const config::Config& config, http::Headers headers) {
  if (!config.admin) return nullptr;
  for (const config::AdminToken& known : config.admin->tokens) {
    if (api::bears_token(headers, known.token)) return &known;
  }
  return nullptr;
}

void route(Context& context, const http::RequestView& request, const api::Respond& respond) {
  const auto config = context.gateway.config();
  const std::string_view path = http::split_target(request.target).path;
  const config::AdminToken* token = token_of(*config, request.headers);
  if (const auto refusal = refusal_for(token, request.method, path)) return respond(*refusal);

  const api::Call call{request, {}, respond, token != nullptr ? std::string_view{token->name} : ""};
  if (api::dispatch<Context>(operations, context, call)) return;
  const auto file =
      request.method == "GET" || request.method == "HEAD" ? console_file(path) : std::nullopt;
  respond(file ? *file : api::no_such_address());
}

}  // namespace onceguard::admin
