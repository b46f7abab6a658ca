// Direct convolution with vectors along the pixels, on plain data.
//
// It is a batch-reduce GEMM whose rows are the target's channels, whose A is the weights, read in place with
// any strides, and whose B is a line of source pixels. So plain tensors need no transposition and no packing,
// and vectors are full however few channels a group has. A line is a row of the target or, for narrow images,
// a whole plane. Padding, strides and types other than f32 are dealt with by copying the source (planes.hpp).
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "brgemm/brgemm.hpp"
#include "convolution/direct/planes.hpp"
#include "convolution/direct/workload.hpp"
#include "epilogue/epilogue.hpp"

namespace plugdnn::jit {

struct PixelBlocking {
    Stencil stencil; // with pointwise axes joined
    int paired = 1;  // the source channels in a word of B: two for dot products of bf16
    int panel_width = 0;
    bool fetches_weights = false; // whether each piece fetches weights that are about to be used
    bool fetches_source = false;  // or else the next piece's source
    bool flat = false;            // whether a line is a whole plane
    bool in_place = false;        // whether the source is read without a copy
    Dim lines = 0, columns = 0;   // of a plane
    // The last few columns of a pointwise line, which dot products take so that they need no vector to
    // themselves.
    Dim leftover = 0;
    // A piece is a part of the channels of a group, by a part of the lines and of the panels of one plane.
    // Consecutive pieces may take blocks of that part of the channels, and then share their source.
    enum : uint8_t { channel_axis, plane_axis, line_axis, panel_axis, block_axis, axes };
    Grid<axes> grid{};
    Dim channel_block = 0;
    PlaneLayout planes;
    int workers = 1;
    double cycles = 0;

    DataType factor_type() const { return paired > 1 ? dnnl_bf16 : dnnl_f32; }
    Dim source_planes() const { return stencil.source_channels / paired; }
    // For a panel of this width, without what depends on the layouts.
    BrgemmTile tile(int width) const {
        // Eight rows by three vectors use the registers as well as nine do, and divide most channels.
        return {.a_type = factor_type(),
                .b_type = factor_type(),
                .b_layout = paired > 1 ? BLayout::grouped : BLayout::plain,
                .columns = width,
                .rows = width == 48 ? 8 : 0};
    }
    Dim panels() const { return ceil_div(columns - leftover, panel_width); }
    Dim piece_channels() const { return grid[channel_axis].longest(); }
    Dim piece_lines() const { return grid[line_axis].longest(); }
    Dim piece_columns() const {
        return std::min(grid[panel_axis].longest() * panel_width + leftover, columns);
    }
    // Whether a tile's rows take all panels before the next rows start. A product this shallow waits for its
    // stores, which then form a few streams.
    bool sweeps_rows(const Machine& machine) const {
        constexpr Dim shallow = 16, many_panels = 4;
        return stencil.taps() == 1 && stencil.source_channels <= shallow &&
               piece_columns() >= many_panels * panel_width &&
               bytes_of(dnnl_f32, stencil.source_channels * piece_columns()) <= machine.caches.l2 / 2;
    }
};

// Empty where this form cannot be exact, cannot fuse the attributes, would need too much scratch memory, or
// cannot beat these cycles.
std::optional<PixelBlocking> block_by_pixels(const Workload& workload, double to_beat = HUGE_VAL);

// `problem` has row-major data and strided weights of the factors' type, whose channels are
// contiguous if they are paired.
Outcome by_pixels(const Planner& planner, ProblemView problem, const Workload& workload,
                  const PixelBlocking& blocking, Epilogue epilogue);

} // namespace plugdnn::jit
