// The winners in PLUGDNN_TUNING's file that hold for this processor, its allowed instruction set and these
// plugins.
#pragma once

#include "problem/problem.hpp"
#include "runtime/engine.hpp"

namespace plugdnn::core {

struct TunedChoice {
    std::string implementation;
    double seconds;
};

// Null if there is none. It lasts as long as the process.
const TunedChoice* find_tuned(const Problem& problem, const Engine& engine, int threads);

} // namespace plugdnn::core
