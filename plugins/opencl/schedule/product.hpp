// What the two blocked methods of `contract` share: a contraction as a batch of matrix products.
#pragma once

#include "schedule/space.hpp"
#include "schedule/task_writer.hpp"

namespace plugdnn::opencl {

// A contraction with its views folded.
struct Product {
    Dim batches, rows, depth, columns;
    Expression a, b;
    bool is_integer;
    Stores finish;

    DataType number_type() const { return is_integer ? dnnl_s32 : dnnl_f32; }
    const char* number_name() const { return is_integer ? "int" : "float"; }
    // One, if all batches share the operand.
    Dim batches_of(const Expression& operand) const;
};

// The operand's own memory if that will do, and otherwise a copy. `lines` is its axis besides the depth.
View stored(Schedule& schedule, const Product& product, const Expression& operand, CoordinateAxis lines,
            std::optional<DataType> type = {});

// Fills in the task's `finish` and launches it. A split sum is finished by a reduction of its parts.
void launch_product(Schedule& schedule, TaskWriter& writer, ProductTask task, const Product& product);

// For processors, which read B in panels of `panel_width` columns.
void multiply_in_registers(Schedule& schedule, const Product& product);
int panel_width(const Limits& limits);

// For GPUs.
void multiply_in_tiles(Schedule& schedule, const Product& product);

} // namespace plugdnn::opencl
