#pragma once

#include <string_view>

#include "claims_service/claims_service.hpp"
#include "claims_service/protocol.hpp"

// One function for each operation of docs/openapi.yaml.
namespace onceguard::claims_service {

void claim(const Context& context, const api::Call& call);
void resolve(const Context& context, const api::Call& call);
// `sent` is the body of the claim. Throws api::BadField.
void withdraw(const Context& context, std::string_view sent, core::WrittenCallback callback);

void renew(const Context& context, const api::Call& call);
void renew_many(const Context& context, const api::Call& call);
void finish(const Context& context, const api::Call& call, core::Ending ending);
void end_many(const Context& context, const api::Call& call);

}  // namespace onceguard::claims_service
