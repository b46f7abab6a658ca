// What the blocking of a direct convolution depends on. It is a plain value, so that the cost models can be
// asked about any machine.
#pragma once

#include "brgemm/brgemm.hpp"
#include "convolution/stencil.hpp"
#include "machine/machine.hpp"

namespace plugdnn::jit {

struct Workload {
    Stencil stencil;
    Machine machine;
    // As the kernel gets them, which may be by way of a copy.
    DataType source_type = dnnl_f32, weights_type = dnnl_f32, target_type = dnnl_f32;

    bool source_zero_point = false, channel_zero_points = false; // one for all channels, or one for each
    GroupQuantization weights_zero_points;
    bool may_multiply_padding = true; // see padding_guard.hpp
    bool needs_s32_lanes = false;     // whether f32 would round its integer results
    double finish = 1;                // what the epilogue spends on a vector of results
    bool finish_by_pixel = false;     // whether it reads tensors that vary from pixel to pixel
    int even_from = pixel::image;     // the first of the inner axes along which they advance as one

    // The blocks of channels, such as those of nChw8c, that the form by channels uses in place; or zero.
    int source_block = 0, target_block = 0;

    bool strided_weights = false;  // whether the weights come without panels
    bool depth_contiguous = false; // whether, moreover, their source channels lie side by side
    int given_panel_width = 0;     // if they come in panels that the user chose
    Dim given_depth_block = 0;

    bool has_zero_points() const { return source_zero_point || channel_zero_points || weights_zero_points; }
};

inline int widest_panel(Isa isa) { return (isa.has_many_registers() ? 4 : 3) * isa.lanes; }

// All but what depends on the layouts.
Workload workload_of(ProblemView problem, const Machine& machine);

} // namespace plugdnn::jit
