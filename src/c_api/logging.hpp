#pragma once

#include "c_api/queue.hpp"

// A log line goes to the newest queue that watches a store, or else to standard error.
namespace onceguard::c_api {

// Call it before any store is opened.
void take_over_the_log();

// Either may be null. Hold process_mutex().
void replace_log_reader(const QueuePtr& old_reader, const QueuePtr& new_reader);

}  // namespace onceguard::c_api
