#pragma once

#include "admin/listener/context.hpp"
#include "api/call.hpp"

// One function for each operation of docs/openapi.yaml.
namespace onceguard::admin::handlers {

void health(Context& context, const api::Call& call);
void readiness(Context& context, const api::Call& call);
void metrics(Context& context, const api::Call& call);
void status(Context& context, const api::Call& call);
void endpoints(Context& context, const api::Call& call);
void suggestion(Context& context, const api::Call& call);

void list(Context& context, const api::Call& call);
// It answers from memory, so all consoles share one scan of the store.
void held(Context& context, const api::Call& call);
void show(Context& context, const api::Call& call);
void look_up(Context& context, const api::Call& call);
void release_record(Context& context, const api::Call& call);
void mark_done(Context& context, const api::Call& call);
void erase(Context& context, const api::Call& call);
void resolve(Context& context, const api::Call& call);
void audit_trail(Context& context, const api::Call& call);

}  // namespace onceguard::admin::handlers
