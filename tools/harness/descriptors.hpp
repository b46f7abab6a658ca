// Making and reading primitive descriptors through the public API. Failures are `dnnl::error`.
#pragma once

#include <plugdnn/plugdnn.hpp>
#include <plugdnn/sdk/problem.hpp>
#include <string>
#include <vector>

#include "base/argument_name.hpp"

namespace plugdnn::harness {

using Descriptor = dnnl::primitive_desc;

// Every implementation that accepts the problem, in rank order. Empty if all decline.
std::vector<Descriptor> ranked_list(const dnnl::engine& engine, const std::string& problem,
                                    const std::string& backends = {});

// The forward training pass that goes with a backward pass.
Descriptor forward_of(const Descriptor& backward);

// The problem with its layouts chosen. It lasts as long as the descriptor.
ProblemView problem_of(const dnnl::primitive_desc_base& descriptor);

// False if it has run-time dimensions.
bool has_sizes(ProblemView problem);

// That of the memory to pass as an argument. Scales and zero points have one too.
dnnl::memory::desc argument_desc(const Descriptor& descriptor, int id);

using core::argument_name;

} // namespace plugdnn::harness
