#include "threads/loaded_runtimes.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <memory>
#include <string>

#include "base/error.hpp"
#include "base/fork.hpp"
#include "platform/allotment.hpp"
#include "platform/settings.hpp"

namespace plugdnn::core {
namespace {

// Set before oneTBB's static destructors run, after which it must not be asked anything.
std::atomic<bool> exiting = false;

// Only a new child changes these, while it has one thread.
int forks = 0;
size_t inherited_files = 0;
thread_local size_t files_before_fork = 0;

[[gnu::constructor]] void watch_for_fork() {
    const auto count_files = [] {
        files_before_fork = 0;
        dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return ++files_before_fork, 0; }, nullptr);
    };
    pthread_atfork(count_files, nullptr, [] {
        ++forks;
        inherited_files = files_before_fork;
    });
}

template <class Function>
bool find_symbol(void* library, const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    return function != nullptr;
}

void keep_loaded(auto* function) {
    Dl_info place{};
    if (dladdr(reinterpret_cast<void*>(function), &place))
        dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

void look_for_openmp(void* library, Origin origin, std::vector<OpenMp>& known) {
    OpenMp found{.origin = origin};
    int (*processors)() = nullptr;
    if (!find_symbol(library, "GOMP_parallel", found.parallel) ||
        !find_symbol(library, "omp_get_max_threads", found.max_threads) ||
        !find_symbol(library, "omp_get_num_threads", found.team_size) ||
        !find_symbol(library, "omp_get_thread_num", found.thread_number) ||
        !find_symbol(library, "omp_in_parallel", found.in_parallel) ||
        !find_symbol(library, "omp_get_num_procs", processors))
        return;
    Dl_info runtime{}, llvm{};
    dladdr(reinterpret_cast<void*>(found.parallel), &runtime);
    found.is_llvm = dladdr(dlsym(library, "__kmpc_fork_call"), &llvm) && llvm.dli_fbase == runtime.dli_fbase;
    // A question starts LLVM's runtime, and a second copy that is started ends the process.
    for (const OpenMp& other : known)
        if (other.parallel == found.parallel || (other.is_llvm && found.is_llvm)) return;
    keep_loaded(found.parallel);
    const Unpinned unpinned;
    const int processor_count = processors();
    found.default_threads = settings().threads.value_or(processor_count);
    known.push_back(found);
}

// These belong to oneTBB's stable binary interface: its headers call them.
void look_for_tbb(void* library, Origin origin, std::vector<Tbb>& known) {
    Tbb found{.origin = origin};
    int (*node_concurrency)(int) = nullptr;
    if (!find_symbol(library, "_ZN3tbb6detail2r115max_concurrencyEPKNS0_2d115task_arena_baseE",
                     found.arena_concurrency) ||
        !find_symbol(library, "_ZN3tbb6detail2r127global_control_active_valueEi",
                     found.global_control_value) ||
        !find_symbol(library, "_ZN3tbb6detail2r124numa_default_concurrencyEi", node_concurrency) || exiting)
        return;
    for (const Tbb& other : known)
        if (other.arena_concurrency == found.arena_concurrency) return;
    keep_loaded(found.arena_concurrency);
    std::atexit([] { exiting = true; });
    constexpr int any_node = -1;
    found.default_threads = node_concurrency(any_node);
    known.push_back(found);
}

std::vector<std::string> loaded_files() {
    std::vector<std::string> files;
    const auto note = [](dl_phdr_info* object, size_t, void* list) -> int {
        return guarded([&] { static_cast<decltype(files)*>(list)->emplace_back(object->dlpi_name); });
    };
    if (dl_iterate_phdr(note, &files) != dnnl_success) throw std::bad_alloc();
    return files;
}

uint64_t loads_so_far() {
    uint64_t loads = 0;
    const auto note = [](dl_phdr_info* object, size_t, void* count) {
        *static_cast<uint64_t*>(count) = object->dlpi_adds;
        return 1;
    };
    dl_iterate_phdr(note, &loads);
    return loads;
}

void add_new(LoadedRuntimes& runtimes) {
    size_t position = 0;
    for (const std::string& file : loaded_files()) {
        const Origin origin{position++ < inherited_files ? forks - 1 : forks};
        const std::unique_ptr<void, int (*)(void*)> library(dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD),
                                                            dlclose);
        if (!library) continue;
        look_for_openmp(library.get(), origin, runtimes.openmp);
        look_for_tbb(library.get(), origin, runtimes.tbb);
    }
    dlerror(); // Our failed look-ups are not the application's.
}

// Never freed, since other threads may be reading it. There is one for each runtime at most.
struct Survey {
    LoadedRuntimes runtimes;
    const Survey* earlier = nullptr;

    size_t size() const { return runtimes.openmp.size() + runtimes.tbb.size(); }
};

} // namespace

bool Origin::is_before_a_fork() const { return forks != core::forks; }

int Tbb::arena_limit() const {
    const int threads = exiting ? default_threads : arena_concurrency(nullptr);
    return threads < default_threads ? threads : INT_MAX;
}

int Tbb::global_limit() const {
    constexpr int max_allowed_parallelism = 0;
    const size_t threads = exiting ? default_threads : global_control_value(max_allowed_parallelism);
    return threads < size_t(default_threads) ? int(threads) : INT_MAX;
}

// It holds no lock of ours, because a library's constructor may call while its thread holds the loader's.
const LoadedRuntimes& loaded_runtimes() {
    static std::atomic<const Survey*> latest = new Survey;
    static std::atomic<uint64_t> surveyed_loads = 0;
    const ForkDelay delay;
    for (const uint64_t loads = loads_so_far(); loads != surveyed_loads;) {
        const Survey* known = latest;
        auto fresh = std::make_unique<Survey>(Survey{known->runtimes, known});
        add_new(fresh->runtimes);
        if (fresh->size() > known->size()) {
            if (!latest.compare_exchange_strong(known, fresh.get())) continue;
            std::ignore = fresh.release();
        }
        surveyed_loads = loads;
    }
    return latest.load()->runtimes;
}

} // namespace plugdnn::core
