// One parallel call: a task to run once for each worker number.
#pragma once

#include <cstdint>

#include "platform/instructions.hpp"

namespace plugdnn::core {

struct Job {
    void (*task)(void* context, int32_t worker);
    void* context;
    int workers;
    // Workers round and flush as the caller does, so a result does not depend on who ran which piece.
    FloatControl callers_control = float_control();

    void run(int worker) const {
        const FloatControl own = float_control();
        if (own != callers_control) set_float_control(callers_control);
        task(context, worker);
        if (own != callers_control) set_float_control(own);
    }

    // The share of one of `threads` threads, when there may be fewer of them than workers.
    void run_share(int thread, int threads) const {
        for (int worker = thread; worker < workers; worker += threads) run(worker);
    }
};

} // namespace plugdnn::core
