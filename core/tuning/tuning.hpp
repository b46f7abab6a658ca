// The winners in PLUGDNN_TUNING's file that hold for this processor and these plugins.
#pragma once

#include "problem/problem.hpp"

namespace plugdnn::core {

struct TunedChoice {
    std::string implementation;
    double seconds;
};

// Null if there is none. It lasts as long as the process.
const TunedChoice* find_tuned(const Problem& problem, dnnl_engine_kind_t engine, int threads);

} // namespace plugdnn::core
