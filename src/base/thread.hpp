#pragma once

#include <thread>

#include "base/task.hpp"

namespace onceguard {

// Starts a thread with signals blocked, so that they reach the threads of the program itself.
std::thread start_thread(Task body);

}  // namespace onceguard
