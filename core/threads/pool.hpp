// The application's own pool, from the thread-pool interop. A `pool` is its `threadpool_iface`.
#pragma once

#include "threads/job.hpp"

namespace plugdnn::core {

// In the interop, a null pool means no threads, so it becomes a pool of the caller alone.
void* pool_or_serial(void* pool);
// The reverse: what the application gave.
void* applications_pool(void* pool);

// How many threads it lends the calling thread.
int pool_threads(void* pool);

// Returns when the work that an asynchronous pool was given earlier is done.
void wait_for_pool(void* pool);

void run_on_pool(const Job& job, void* pool);

} // namespace plugdnn::core
