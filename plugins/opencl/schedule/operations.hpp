// The four things that the kernels do. Every primitive is a few of them.
//
// All views of one operation have the same rank. `finish` is fused into the kernel: it runs at each
// index of its first target, with `Expression::result()` standing for what the kernel computed there.
#pragma once

#include <plugdnn/sdk/lowering/window.hpp>

#include "schedule/schedule.hpp"

namespace plugdnn::opencl {

// ---- Map ----

void map(Schedule& schedule, const Stores& stores);

// ---- Reduce ----

// Combines `term` with op_add, op_multiply, op_max or op_min over the axes of `shape` along which the
// first target of `finish` has size one.
void reduce(Schedule& schedule, Operation operation, const Sizes& shape, const Expression& term,
            const Stores& finish);

struct Reduction {
    Operation operation;
    Expression term;
    Stores finish;
};

// Up to three reductions over the same axes, which share one sweep over memory. A later one's `finish` may
// read what an earlier one stored, but its `term` may not.
using Pass = std::vector<Reduction>;

void reduce(Schedule& schedule, const Sizes& shape, const Pass& pass);

// The most terms that a work-group can expect to find in the cache on a second pass.
inline constexpr Dim cached_terms = 1 << 15;

// Up to two passes over the same axes, and then a map over all of their terms' indices. Each may read what
// the earlier ones stored. They are one launch where the terms of a result stay in the cache.
void reduce_then_map(Schedule& schedule, const std::vector<Pass>& passes, const Stores& stores);

// ---- Slide ----

struct SlidAxis {
    int axis;
    WindowAxis window; // Of the forward pass. Resampling has only its sizes.
};

struct Sliding {
    WindowMode mode;
    TapRule rule = taps_of_window;
    bool is_gradient = false;
    View source;
    std::vector<SlidAxis> axes; // At most `window_axis_count`.
    // In the shape of the result for `window_max`, and of the source for `window_chosen_sum`. For
    // `window_filter`, its positions along the window's axes are the numbers of the taps.
    View companion;
};

void slide(Schedule& schedule, const Sliding& sliding, const Stores& finish);

// ---- Contract ----

// The sum of a * b over the `depth` axes: a matrix product whose indices may each span several axes.
struct Contraction {
    Sizes shape;
    Axes batch, rows, depth, columns;
    Expression a, b;         // Over rows and depth, and over depth and columns. A loop must not change `b`.
    bool is_integer = false; // Sums exactly, in 32 bits.
};

enum class Method {
    blocked, // Reuses operands in registers and local memory, in the schedule's style.
    direct,  // A reduction, for thin products that have nothing to reuse. It declines the others.
    best
};

// The type in which the method needs `a`, if it cannot read every type. Another is copied first.
std::optional<DataType> required_type(const Schedule& schedule, Method method, bool is_integer);
// Whether the method takes a view with counted padding as `a`.
bool reads_padding(const Schedule& schedule, Method method);
// The width of the blocks of columns in which to store weights, or 1 if blocks would gain nothing.
Dim preferred_panel(const Schedule& schedule, Method method, DataType type, Dim columns);

void contract(Schedule& schedule, Method method, const Contraction& contraction, const Stores& finish);

} // namespace plugdnn::opencl
