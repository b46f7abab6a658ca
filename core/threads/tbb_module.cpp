// The only code that links oneTBB. The core loads it on its first parallel call.
#include <oneapi/tbb/task_arena.h>

extern "C" [[gnu::visibility("default")]] void plugdnn_tbb_spawn(void (*routine)(void*), void* argument) {
    // Never destroyed: helpers may still linger in it while the process exits.
    static auto* const arena = new tbb::task_arena(tbb::task_arena::automatic);
    arena->enqueue([=] { routine(argument); });
}
