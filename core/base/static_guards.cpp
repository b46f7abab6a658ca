// The compiler brackets the initialization of a function-local static with these calls, and the linker's
// `--wrap` sends them here. A child that was forked in between would wait for ever for that static.
#include <cxxabi.h>

#include "base/fork.hpp"

using plugdnn::core::ForkDelay;
using Guard = __cxxabiv1::__guard;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, misc-use-internal-linkage)
extern "C" {

int __real___cxa_guard_acquire(Guard* guard);
void __real___cxa_guard_release(Guard* guard);
void __real___cxa_guard_abort(Guard* guard);

int __wrap___cxa_guard_acquire(Guard* guard) {
    ForkDelay::begin();
    const int must_initialize = __real___cxa_guard_acquire(guard);
    if (!must_initialize) ForkDelay::end();
    return must_initialize;
}

void __wrap___cxa_guard_release(Guard* guard) {
    __real___cxa_guard_release(guard);
    ForkDelay::end();
}

void __wrap___cxa_guard_abort(Guard* guard) {
    __real___cxa_guard_abort(guard);
    ForkDelay::end();
}

} // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, misc-use-internal-linkage)
