// The two ways in which an application holds oneTBB to one thread.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <functional>

extern "C" void under_global_control(const std::function<void()>& work) {
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, 1);
    work();
}

extern "C" void in_arena(const std::function<void()>& work) { tbb::task_arena(1).execute(work); }
