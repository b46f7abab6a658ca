#include "site.hpp"

#include <dlfcn.h>

#include "shared_object.hpp"

namespace plugdnn::blas {
namespace {

// As the dynamic loader would: among the global symbols, and then among the caller's dependencies. A caller
// that has none may have been reached through a tail call, or rely on the library that loaded it.
void* definition_for(const SharedObject& caller, const char* name) {
    if (void* global = dlsym(RTLD_NEXT, name)) return global;
    dlerror();
    if (void* own = caller.find(name)) return own;
    return SharedObject::defining(name).find(name);
}

// Asks the library to add one vector to another, with a length that is 1 in 32 bits and negative in 64.
Integers integers_of(const SharedObject& library) {
    constexpr Dim length = 1 - (Dim{1} << 32), step = 1;
    constexpr float one = 1;
    float sum = 0;
    using FortranAxpy = void(const Dim*, const float*, const float*, const Dim*, float*, const Dim*);
    if (const auto fortran = library.find<FortranAxpy>("saxpy_")) {
        fortran(&length, &one, &one, &step, &sum, &step);
    } else if (const auto cblas =
                   library.find<void(Dim, float, const float*, Dim, float*, Dim)>("cblas_saxpy")) {
        cblas(length, one, &one, step, &sum, step);
    } else {
        return Integers::narrow;
    }
    return sum == one ? Integers::narrow : Integers::wide;
}

Site resolve(const Routine& entry, const void* address) {
    const SharedObject caller = SharedObject::holding(address);
    Routine theirs = entry;
    theirs.address = definition_for(caller, entry.name);
    const SharedObject library = SharedObject::holding(theirs.address);
    if (theirs.integers == Integers::either) theirs.integers = integers_of(library);
    return {&entry, address, theirs, Crew(library), caller.find("plugdnn_plugin_start") != nullptr};
}

} // namespace

const Site& Site::of(const Routine& entry, const void* caller) {
    if (const Site* site = known(entry, caller)) return *site;
    auto* site = new Site(resolve(entry, caller));
    while (!list_of(caller).compare_exchange_weak(site->next, site)) continue;
    return *site;
}

} // namespace plugdnn::blas
