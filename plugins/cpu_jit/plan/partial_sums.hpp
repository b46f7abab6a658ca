// Sums that several parts of a job make separately, and that are then added in a fixed order, so that the
// result does not depend on which thread took which part.
#pragma once

#include <plugdnn/sdk/kernel.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit {

// Rows of `size` sums each, of f32 or s32.
struct PartialSums {
    const std::byte* first;
    Dim parts, stride; // the latter in bytes
    Dim size;
    DataType type = dnnl_f32;
};

// total = start + every part, on as many threads as that is worth. `start` may be null, or `total`.
void add_parts(const Machine& machine, const Execution& execution, const PartialSums& sums, const void* start,
               void* total);
double adding_cycles(const Machine& machine, Dim size, Dim parts);

} // namespace plugdnn::jit
