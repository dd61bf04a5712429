#pragma once

#include "admin/call.hpp"
#include "admin/context.hpp"

// One function for each operation of docs/openapi.yaml.
namespace onceguard::admin::handlers {

// status_api.cpp
void health(Context& context, const Call& call);
void readiness(Context& context, const Call& call);
void metrics(Context& context, const Call& call);
void status(Context& context, const Call& call);

// records_api.cpp
void list(Context& context, const Call& call);
void show(Context& context, const Call& call);
void look_up(Context& context, const Call& call);
void release_record(Context& context, const Call& call);
void mark_done(Context& context, const Call& call);

// claims_api.cpp
void claim(Context& context, const Call& call);
void renew(Context& context, const Call& call);
void complete(Context& context, const Call& call);
void release_claim(Context& context, const Call& call);
void abandon(Context& context, const Call& call);

}  // namespace onceguard::admin::handlers
