// A place in the program that calls one of our entry points, and the routine that it would have reached
// without us. A process may hold several BLAS libraries with the same names, each bound to its own callers.
#pragma once

#include <array>
#include <atomic>

#include "crew.hpp"
#include "routine.hpp"

namespace plugdnn::blas {

struct Site {
    const Routine* entry;
    const void* caller; // The return address.
    Routine theirs;     // Its integers are narrow or wide. It has no address if the program has no BLAS.
    Crew crew;
    bool in_plugin; // A plugin that calls a BLAS must get that BLAS.
    const Site* next = nullptr;

    // Null until `of` has seen it.
    static const Site* known(const Routine& entry, const void* caller) {
        const Site* site = list_of(caller).load(std::memory_order_acquire);
        while (site && (site->caller != caller || site->entry != &entry)) site = site->next;
        return site;
    }

    // It lasts as long as the process.
    static const Site& of(const Routine& entry, const void* caller);

private:
    static std::atomic<const Site*>& list_of(const void* caller) {
        return lists_[reinterpret_cast<uintptr_t>(caller) % lists_.size()];
    }

    static inline std::array<std::atomic<const Site*>, 256> lists_{};
};

} // namespace plugdnn::blas
