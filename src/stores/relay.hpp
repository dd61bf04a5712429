#pragma once

#include <memory>

#include "core/scheduler.hpp"
#include "core/store.hpp"

namespace onceguard::stores {

// Lets one loop use a store that answers on threads of its own. The commands of a loop turn are
// handed over together, and replies come back on the loop. Replies after its destruction are
// dropped.
std::unique_ptr<core::Store> relay_to(core::Scheduler& loop, core::Store& threaded);

}  // namespace onceguard::stores
