// Seeded inputs under which a wrong result shows and a right one is well conditioned: values stay in
// their function's domain, and weights and scales keep results near one, or within an integer's range.
#pragma once

#include <plugdnn/sdk/problem.hpp>

#include "harness/host_tensor.hpp"

namespace plugdnn::harness {

// The values of an input. They do not depend on any layout.
HostTensor make_input(ProblemView problem, int id, uint64_t seed);

// Puts NaN, infinities and huge values into an input, if it is one in which their effect is defined.
void add_special_values(ProblemView problem, int id, uint64_t seed, HostTensor& values);

} // namespace plugdnn::harness
