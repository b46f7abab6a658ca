// How many threads the application allows a call made here and now, and whose they are.
//
// Nothing is decided once and for all: a program may load its OpenMP after us, pin and unpin threads, or
// enter an arena of oneTBB. What is slow to find out is remembered by each thread for a moment.
#pragma once

#include "threads/loaded_runtimes.hpp"

namespace plugdnn::core {

struct Allowance {
    int threads;
    const OpenMp* openmp; // The runtime to run on, if the process has one.
};

// How soon a library that is loaded, or a narrowing of the processors, must show.
enum class Freshness { milliseconds, microseconds, exact };

Allowance allowance(Freshness freshness);

// Whether the calling thread is in a parallel region of any OpenMP runtime that `allowance` has seen.
bool in_openmp_region();

} // namespace plugdnn::core
