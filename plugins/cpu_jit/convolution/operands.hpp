// What all of the convolutions do with a problem's types, attributes and lesser tensors.
#pragma once

#include "compose/restaging.hpp"
#include "convolution/stencil.hpp"
#include "epilogue/epilogue.hpp"

namespace plugdnn::jit {

// Why neither the direct nor the depthwise kernel can take the problem, or null.
const char* common_objection(ProblemView problem, const Stencil& stencil);

// What f8 is copied to or from, for a kernel that does not take it. bf16 holds a factor exactly.
constexpr DataType factor_type(DataType given) { return is_float8(given) ? dnnl_bf16 : given; }
constexpr DataType result_type(DataType given) { return is_float8(given) ? dnnl_f32 : given; }

// Whether the factors are f32 that the user allows to be rounded to bf16, and the machine gains by it.
bool may_round_to_bf16(ProblemView problem, const Stencil& stencil, Isa isa);

constexpr bool is_post_op_operand(const Argument& argument) {
    return argument.id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
}

// Settles the remaining layouts, and has the epilogue's operands copied that do not lie as `target` does.
void require_operands(const Planner& planner, Restaging& restaging, const Tensor& target, bool is_plain);

// The epilogue of a kernel that counts the target's pixels as one axis, from the pixel axis `first` inwards.
// They are its columns if the target is plain, and otherwise its rows. A backward pass has an empty one.
std::optional<Epilogue> pixel_epilogue(ProblemView problem, int first, bool is_plain, Dim channel_block = 0);

Dim source_zero_point(const Execution& execution, Dim channel = 0);

// Follows a kernel that leaves out the gradient of the bias with a reduction that makes it.
Outcome with_bias_gradient(const Planner& planner, const Machine& machine, Outcome kernel);

} // namespace plugdnn::jit
