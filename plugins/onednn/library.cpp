#include "library.hpp"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <oneapi/dnnl/dnnl_debug.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <plugdnn/sdk/host.hpp>

#include "workers.hpp"

namespace plugdnn::onednn {
namespace {

void* loaded(void* handle) {
    if (!handle) throw Error(dnnl_runtime_error, dlerror());
    return handle;
}

// The namespace has a second C library, which numbers its thread-specific keys from zero too, and keeps
// their values in the same slots of each thread. So it is left only keys that we hold and never use.
void separate_thread_keys(void* other_libc) {
    const auto create_key =
        reinterpret_cast<decltype(&pthread_key_create)>(loaded(dlsym(other_libc, "pthread_key_create")));
    const auto delete_key =
        reinterpret_cast<decltype(&pthread_key_delete)>(loaded(dlsym(other_libc, "pthread_key_delete")));
    std::array<pthread_key_t, 3> reserved{};
    for (pthread_key_t& key : reserved) pthread_key_create(&key, nullptr);
    for (pthread_key_t key = 0; create_key(&key, nullptr) == 0;) {
    }
    std::for_each(reserved.begin(), reserved.end(), delete_key);
}

void* open_library() {
    void* libc = loaded(dlmopen(LM_ID_NEWLM, LIBC_SO, RTLD_NOW));
    separate_thread_keys(libc);
    Lmid_t space = 0;
    dlinfo(libc, RTLD_DI_LMID, &space);
    return loaded(dlmopen(space, ONEDNN_LIBRARY, RTLD_NOW));
}

void* library() {
    static void* const handle = open_library();
    return handle;
}

} // namespace

void* find_symbol(const char* name) { return dlsym(library(), name); }
void* symbol(const char* name) { return loaded(find_symbol(name)); }

dnnl_engine_t engine() {
    static dnnl_engine* const cpu = [] {
        dnnl_engine_t made = nullptr;
        check(ONEDNN(dnnl_engine_create)(&made, dnnl_cpu, 0), "open the processor");
        return made;
    }();
    return cpu;
}

void enter(int threads) {
    // A thread that the second C library did not start lacks its character tables until then.
    ONEDNN(uselocale)(LC_GLOBAL_LOCALE);
    set_thread_count(threads);
}

void check(dnnl_status_t status, const char* action) {
    if (status != dnnl_success)
        throw Error(status, std::string("oneDNN cannot ") + action + ": " + ONEDNN(dnnl_status2str)(status));
}

} // namespace plugdnn::onednn
