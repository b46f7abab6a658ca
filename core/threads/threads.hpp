// The core owns the threads. A parallel call runs on the application's pool if its stream has one,
// else on the OpenMP runtime that the process uses, else on oneTBB. Two pools in one process
// would spin against each other.
#pragma once

#include "threads/job.hpp"
#include "threads/pool.hpp"

namespace plugdnn::core {

// The number of workers that a plan made now may count on.
int planning_threads();
// The same, after a fresh look at the process.
int current_planning_threads();
// For a plan that runs at once, on `pool` if that is not null. Inside a parallel region it is one.
int threads_now(void* pool);

// The thread-pool interop's limit for descriptors made on this thread. Zero removes it.
void limit_planning_threads(int threads);
bool has_planning_limit();

// `pool` is the application's `threadpool_iface`, or null.
void run_parallel(const Job& job, void* pool);

const char* threading_runtime_name();

} // namespace plugdnn::core
