// The core owns the threads. A parallel call runs on the application's pool if its stream has one,
// else on the OpenMP runtime that the process already uses, else on oneTBB. Two pools in one process
// would spin against each other.
#pragma once

#include "threads/job.hpp"

namespace plugdnn::core {

// The number of workers that a plan made now may count on.
int planning_threads();

// The thread-pool interop's limit for descriptors made on this thread. Zero removes it.
void limit_planning_threads(int threads);

// `pool` is the application's `threadpool_iface`, or null.
void run_parallel(const Job& job, void* pool);

const char* threading_runtime_name();

} // namespace plugdnn::core
