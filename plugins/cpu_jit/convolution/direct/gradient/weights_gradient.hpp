// The gradient of a convolution's weights and bias.
//
// For each tap it is a matrix product whose rows are input channels, whose columns are output channels, and
// whose depth is the pixels where that tap is real. The input is A, read in place from plain or channels-last
// data. The output's gradient is packed into B a box of pixels at a time, and serves every tap,
// unless it is one panel already.
//
// The sums are kept in panels, as the forward pass likes its weights. A task owns a set of panels by a block
// of input channels. Where that makes too few tasks, the pixels are cut into parts as well, each with sums of
// its own. The plan fixes the parts and the order in which they are added, so the result does not depend on
// which thread runs what.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "brgemm/brgemm.hpp"
#include "convolution/direct/workload.hpp"
#include "plan/caches.hpp"

namespace plugdnn::jit {

enum class GradientForm : uint8_t {
    usual,
    // For few output channels: vectors run along the width of plain data, and nothing is packed.
    dots,
    // For bf16 dot products: each pixel lies beside the same pixel of the next image, so that every tap finds
    // whole pairs. The stencil then counts pairs of images.
    paired,
    // For AMX, whose A must be contiguous along the depth whatever the stride: pairs again, but the tensors
    // change places. The stencil's source is the output's gradient, in plain pairs, and its target is the
    // input.
    mirrored,
};

struct GradientBlocking {
    Stencil stencil; // with pointwise axes joined
    GradientForm form = GradientForm::usual;
    bool has_plain_source = false;
    // For few input channels, if they lie last: the taps along the width and their channels are one run of
    // rows.
    bool folds_width = false;
    BrgemmTile tile;
    Dim channel_block = 0;   // of the input
    PerPixelAxis<Dim> box{}; // Only one axis is cut other than into single pixels.
    Grid<4> tasks{};         // of boxes, groups, panels and input channels
    int workers = 1;
    double cycles = 0, pairing_cycles = 0; // of the kernel, and of copying the data into pairs

    bool is_mirrored() const { return form == GradientForm::mirrored; }
    bool has_pairs() const { return form >= GradientForm::paired; }
    Dim group_panels() const { return ceil_div(stencil.target_channels, tile.columns); }
    bool has_panels_of_gradient() const { return form != GradientForm::dots && !is_mirrored(); }
    Grid<pixel::axes> boxes() const;
};

int gradient_panel_width(Isa isa, Dim channels);

// Whether a pixel of a channels-last gradient is one row of a panel, so that it needs no packing.
inline bool is_one_panel(const Stencil& stencil, const Machine& machine) {
    return stencil.groups == 1 &&
           stencil.target_channels == gradient_panel_width(machine, stencil.target_channels);
}

// Plain or channels-last bf16, with each element beside that of the next image.
Tensor in_image_pairs(const Tensor& data, bool is_plain);

// `plain` is whether the input is, or may be chosen to be.
GradientBlocking block_weights_gradient(const Workload& workload, bool plain);

// `problem` has the layouts that the form needs, and f32 results. `sums_bias` needs panels of the gradient.
Outcome weights_gradient(const Planner& planner, ProblemView problem, const Machine& machine,
                         const GradientBlocking& blocking, bool sums_bias);

} // namespace plugdnn::jit
