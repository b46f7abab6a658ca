// Making and reading primitive descriptors through the public API. Failures are `dnnl::error`.
#pragma once

#include <plugdnn/plugdnn.h>

#include <oneapi/dnnl/dnnl.hpp>
#include <plugdnn/sdk/problem.hpp>
#include <string>
#include <vector>

namespace plugdnn::harness {

using Descriptor = dnnl::primitive_desc;

// The first implementation among `backends` that accepts the problem. Empty `backends`: PLUGDNN_BACKENDS.
Descriptor describe(const dnnl::engine& engine, const std::string& problem, const std::string& backends = {});

// Every implementation that accepts the problem, in rank order. Empty if all decline.
std::vector<Descriptor> ranked_list(const dnnl::engine& engine, const std::string& problem,
                                    const std::string& backends = {});

// The forward training pass that goes with a backward pass.
Descriptor forward_of(const Descriptor& backward);

// The problem with its layouts chosen. It lasts as long as the descriptor.
ProblemView problem_of(const dnnl::primitive_desc_base& descriptor);

// A name for messages, such as "diff_weights" or "scales of src".
std::string argument_name(dnnl_primitive_kind_t kind, int id);

} // namespace plugdnn::harness
