#pragma once

#include <cstddef>
#include <memory>

#include "core/store.hpp"
#include "stores/backend.hpp"

namespace onceguard::stores {

// A thread-safe store that answers before the call returns. New keys are refused at nine tenths of
// `max_bytes`, which leaves room for the results of running work.
std::unique_ptr<core::Store> make_memory_store(std::size_t max_bytes);

// memory[?max_size=512MiB]
Opener memory_driver(std::string_view url);

}  // namespace onceguard::stores
