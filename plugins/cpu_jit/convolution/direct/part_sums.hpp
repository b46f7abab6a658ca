// Sums that several parts of a job make separately, and that are then added in a fixed order.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "brgemm/brgemm.hpp"
#include "machine/machine.hpp"

namespace plugdnn::jit {

// The product of ones with a matrix is the sum of its rows. A row is of f32, or of pairs of bf16.
class RowAdder {
public:
    RowAdder() = default;
    RowAdder(const Machine& machine, DataType type, int panel_width, Dim columns);

    // `start` may be null, or `sums`.
    void operator()(const void* matrix, Dim rows, Dim row_stride, Dim columns, const float* start,
                    float* sums) const;

private:
    BareBrgemm product_;
};

// The first part's sums are an f32 argument itself, and the others' are scratch memory.
class PartSums {
public:
    PartSums(const Planner& planner, int id, Dim count, Dim parts);
    void prepare(const Machine& machine);

    float* of_part(const Execution& execution, Dim part) const;
    void add_up(const Execution& execution, int workers) const;

private:
    int id_;
    Dim count_, parts_;
    ScratchSlot others_;
    RowAdder adder_;
};

} // namespace plugdnn::jit
