#include "shared_object.hpp"

#include <dlfcn.h>
#include <link.h>

#include <vector>

#include "routine.hpp"

namespace plugdnn::blas {
namespace {

const link_map* map_holding(const void* address) {
    Dl_info info{};
    void* map = nullptr;
    return dladdr1(address, &info, &map, RTLD_DL_LINKMAP) ? static_cast<const link_map*>(map) : nullptr;
}

void* open_loaded(const char* file) { return dlopen(file, RTLD_LAZY | RTLD_NOLOAD); }

// The program's `dlerror` must not tell of our look-ups.
void* look_up(void* handle, const char* symbol) {
    void* address = dlsym(handle, symbol);
    if (!address) dlerror();
    return address;
}

void* look_up_theirs(void* handle, const char* symbol) {
    void* address = handle ? look_up(handle, symbol) : nullptr;
    const void* ours = address ? look_up(handle, meant_routine_name) : nullptr;
    return ours && map_holding(ours) == map_holding(address) ? nullptr : address;
}

std::vector<std::string> loaded_files() {
    std::vector<std::string> files;
    dl_iterate_phdr(
        [](dl_phdr_info* object, size_t, void* list) {
            static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
            return 0;
        },
        &files);
    return files;
}

} // namespace

SharedObject SharedObject::holding(const void* address) {
    const link_map* map = map_holding(address);
    return SharedObject(map ? open_loaded(map->l_name) : nullptr);
}

SharedObject SharedObject::load(const char* file) { return SharedObject(dlopen(file, RTLD_LAZY)); }

SharedObject SharedObject::defining(const char* symbol) {
    for (const std::string& file : loaded_files()) {
        void* handle = open_loaded(file.c_str());
        const void* address = look_up_theirs(handle, symbol);
        if (handle) dlclose(handle);
        if (address) return holding(address);
    }
    return SharedObject(nullptr);
}

void* SharedObject::find(const char* symbol) const { return look_up_theirs(handle_, symbol); }

std::string SharedObject::file_name() const {
    const link_map* map = nullptr;
    if (!handle_ || dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) return {};
    const std::string path = map->l_name;
    return path.substr(path.rfind('/') + 1);
}

} // namespace plugdnn::blas
