// The threading runtimes in the process. They are known by their symbols, since wheels rename the files, and
// they may be loaded at any time.
#pragma once

#include <cstddef>
#include <vector>

namespace plugdnn::core {

// The process in which a runtime was loaded, as the number of forks that led to it.
struct Origin {
    int forks;

    // The threads of such a runtime are gone, but it still counts on them.
    bool is_before_a_fork() const;
};

// GNU's entry points, which LLVM's and Intel's runtimes have too.
struct OpenMp {
    void (*parallel)(void (*body)(void*), void* data, unsigned threads, unsigned flags);
    int (*max_threads)();
    int (*team_size)();
    int (*thread_number)();
    int (*in_parallel)();
    bool is_llvm;        // Or Intel's, which shares its code.
    int default_threads; // What `max_threads` gives until the application sets it.
    Origin origin;
};

struct Tbb {
    int (*arena_concurrency)(const void* arena);
    size_t (*global_control_value)(int parameter);
    int default_threads;
    Origin origin;

    // The limits that the application has set with `task_arena` and `global_control`, or else INT_MAX.
    int arena_limit() const;
    int global_limit() const;
};

struct LoadedRuntimes {
    // In the order of loading.
    std::vector<OpenMp> openmp;
    std::vector<Tbb> tbb;
};

// Takes the loader's lock. The result lasts as long as the process, and the runtimes stay loaded.
const LoadedRuntimes& loaded_runtimes();

} // namespace plugdnn::core
