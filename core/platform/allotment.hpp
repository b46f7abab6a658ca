// How much of the machine the system grants this process.
#pragma once

#include <sched.h>

namespace plugdnn::core {

// Those that the main thread or the calling thread may run on now. One pinned thread narrows nothing.
int allowed_processor_count();

// The CPU quota of the process's control groups in whole processors, rounded up. INT_MAX if there is none.
int processor_quota();

// Lifts the calling thread's pin for a while, so that what it starts does not take the pin for the machine.
class Unpinned {
public:
    Unpinned();
    Unpinned(const Unpinned&) = delete;
    Unpinned& operator=(const Unpinned&) = delete;
    ~Unpinned();

private:
    cpu_set_t own_;
    bool was_pinned_;
};

} // namespace plugdnn::core
