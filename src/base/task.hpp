#pragma once

#include <functional>

namespace onceguard {

using Task = std::function<void()>;

}  // namespace onceguard
