// What the two blocked methods of `contract` share: a contraction as a batch of matrix products.
#pragma once

#include "schedule/space.hpp"
#include "schedule/task_writer.hpp"

namespace plugdnn::opencl {

// The views of a product's operands have the laps as a fifth axis. See kernels/interface.h.
inline constexpr int lap_axis = 4;

// A contraction with its views folded.
struct Product {
    Dim batches, rows, laps, depth, columns;
    Expression a, b;
    bool is_integer;
    Stores finish;
    View zero_points, scales; // If the kernel applies them to `b`. Their depth is the lap.

    DataType number_type() const { return is_integer ? dnnl_s32 : dnnl_f32; }
    const char* number_name() const { return is_integer ? "int" : "float"; }
    // One, if all batches share the operand.
    Dim batches_of(const Expression& operand) const;
    // Of the whole sum, where each lap starts at a multiple of `granule`.
    Dim positions(Dim granule) const { return (laps - 1) * round_up(depth, granule) + depth; }
};

// If B is narrow integers with zero points or scales, each for a multiple of `granule` positions: the same
// product with those apart from `b`, and a lap for each group.
std::optional<Product> with_factors_apart(const Product& product, Dim granule);

// A copy of the operand. `lines` is its axis besides the depth.
View copy_of(Schedule& schedule, const Product& product, const Expression& operand, CoordinateAxis lines,
             DataType type);
// An operand in memory, with its axes as the kernels have them.
inline View as_operand(const View& view, CoordinateAxis lines) {
    return view.arranged({batch_axis, lines, depth_axis, lap_axis});
}

// Fills in what both kernels have in common, and launches the task, whose operands are written. Laps start at
// multiples of `granule`. A split sum is finished by a reduction of its parts.
void launch_product(Schedule& schedule, TaskWriter& writer, ProductTask task, const Product& product,
                    Dim granule);

// For processors, which read B in panels of `panel_width` columns.
void multiply_in_registers(Schedule& schedule, const Product& product);
int panel_width(const Limits& limits);
// Whether a product of floats reads panels of this type as they are.
bool has_float_panels(DataType type);

// For GPUs.
void multiply_in_tiles(Schedule& schedule, const Product& product);

} // namespace plugdnn::opencl
