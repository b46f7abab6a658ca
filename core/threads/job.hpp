// One parallel call: a task to run once for each worker number.
#pragma once

#include <xmmintrin.h>

#include <cstdint>

namespace plugdnn::core {

struct Job {
    void (*task)(void* context, int32_t worker);
    void* context;
    int workers;
    // Workers round and flush as the caller does, so a result does not depend on who ran which piece.
    unsigned float_control = _mm_getcsr();

    void run(int worker) const {
        constexpr unsigned status_flags = 0x3F;
        const unsigned own = _mm_getcsr();
        const bool differs = ((own ^ float_control) & ~status_flags) != 0;
        if (differs) _mm_setcsr(float_control);
        task(context, worker);
        if (differs) _mm_setcsr(own);
    }

    // The share of one of `threads` threads, when there may be fewer of them than workers.
    void run_share(int thread, int threads) const {
        for (int worker = thread; worker < workers; worker += threads) run(worker);
    }
};

} // namespace plugdnn::core
