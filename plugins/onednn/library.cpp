#include "library.hpp"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <oneapi/dnnl/dnnl_debug.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <plugdnn/sdk/host.hpp>

#include "search.hpp"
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

Lmid_t new_namespace() {
    void* libc = loaded(dlmopen(LM_ID_NEWLM, LIBC_SO, RTLD_NOW));
    separate_thread_keys(libc);
    Lmid_t space = 0;
    dlinfo(libc, RTLD_DI_LMID, &space);
    return space;
}

// Empty if the library has the binary interface that our headers describe.
std::string objection_to(void* library) {
    if (dlsym(library, "plugdnn_version")) return "is plugdnn";
    const auto ask = reinterpret_cast<decltype(&dnnl_version)>(dlsym(library, "dnnl_version"));
    if (!ask) return "is not oneDNN";
    const dnnl_version_t& version = *ask();
    if (version.major == DNNL_VERSION_MAJOR && version.minor >= DNNL_VERSION_MINOR) return {};
    return "is version " + std::to_string(version.major) + "." + std::to_string(version.minor);
}

void* open_library() {
    const std::vector<std::string> files = candidate_files();
    const Lmid_t space = files.empty() ? LM_ID_BASE : new_namespace();
    std::string objections;
    for (const std::string& file : files) {
        void* library = dlmopen(space, file.c_str(), RTLD_NOW);
        const std::string objection =
            library ? objection_to(library) : std::string("did not load: ") + dlerror();
        if (objection.empty()) {
            log_message(plugdnn_log_info, "oneDNN is " + file);
            return library;
        }
        objections.append(" (").append(file).append(" ").append(objection).append(")");
        if (library) dlclose(library);
    }
    throw Error(dnnl_unimplemented, "no oneDNN 3.13 or later was found" + objections +
                                        ". Get one with 'conda install -c conda-forge onednn', or name its "
                                        "libdnnl.so.3 in PLUGDNN_ONEDNN");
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
