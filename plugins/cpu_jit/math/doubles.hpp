// Which problems take Isa::in_doubles().
#pragma once

#include <plugdnn/sdk/problem.hpp>

namespace plugdnn::jit {

// Whether a problem other than a product has s32 values that neither f32 lanes nor s32 lanes would keep
// exact.
bool needs_doubles(ProblemView problem);

} // namespace plugdnn::jit
